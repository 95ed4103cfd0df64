"""Credentials in a run's logs, results, command and changed files."""

import pytest

from setpoint.secrets.mask import Mask

MADE_UP = "madeUp0123456789madeUp"
KEY = f"-----BEGIN RSA PRIVATE KEY-----\n{'madeUp0123456789' * 4}\nabc=\n-----END RSA PRIVATE KEY-----\n"


@pytest.mark.parametrize(
    "line",
    [
        "OPENAI_API_KEY=sk-%s",
        "+export WANDB_API_KEY=%s  # mine",
        "-DB_PASSWORD='%s'",
        'token = "hf_%s"',
        'api_key: str | None = "%s"',
        'login(key="hf_%s")',
        'Client(api_key="%s", timeout=3)',
        'os.environ["WANDB_API_KEY"] = "%s"',
        'os.getenv("WANDB_API_KEY", "%s")',
        "  hub_token: %s",
        "{password: %s,lr: 1}",
        '{"apiKey": "%s", "lr": 1}',
        r'    "password = \"%s\"\n",',
        "python train.py --hub-token %s --lr 1",
        "storage: mysql://me:%s@db.invalid/a",
    ],
)
def test_a_pasted_credential_is_masked_and_the_line_is_kept(line):
    expected = line.replace("sk-%s", "%s").replace("hf_%s", "%s") % "***"
    assert Mask().source(f"a\r\n{line % MADE_UP}\r\nb") == f"a\r\n{expected}\r\nb"


@pytest.mark.parametrize("line", ["password: %s", "DB_PASSWORD=%s", 'password = "%s"'])
def test_a_password_may_be_a_plain_word(line):
    assert Mask().source(line % "tangerine") == Mask().source(line % "a1,b;c") == line % "***"


@pytest.mark.parametrize(
    "line",
    [
        'token: Annotated[str, Secret] = ""',
        'token = os.environ["HF_TOKEN"]',
        "Client(api_key=cfg.api_key)",
        "    api_key=api_key,",
        "    api_key: str",
        "    password = other",
        "def login(token: str, password: str | None = None):",
        "if token == other:",
        'eos_token = "</s>"',
        "HF_TOKEN=$HF_TOKEN",
        ': "${HF_TOKEN:?is not set}"',
        "api_key: ${oc.env:API_KEY}",
        '"password": 3833,',
        'headers = {"Authorization": "Bearer " + key}',
    ],
)
def test_code_that_holds_no_credential_is_left_alone(line):
    assert Mask().source(line) == Mask(names=["token", "api_key"]).source(line) == line


def test_another_value_of_a_declared_key_is_masked():
    assert Mask(names=["door_code"]).source('door-code: "ab cd"\n') == 'door-code: "***"\n'


def test_a_private_key_keeps_its_lines():
    added = "".join(f"+{line}\r\n" for line in KEY.splitlines())
    assert Mask().source(added).split("\r\n")[1:] == ["+***", "+***", "+-----END RSA PRIVATE KEY-----", ""]


def test_a_command_loses_the_values_of_its_credentials():
    words = ["--hub_token", "abc", "--eos_token", "end", "+db.password=a b", "--api_key", "--lr=1", "ftp://a:b1@c"]
    expected = ["--hub_token", "***", "--eos_token", "end", "+db.password=***", "--api_key", "--lr=1", "ftp://a:***@c"]
    assert Mask().data(words) == expected


def test_results_lose_credentials_that_no_config_held(monkeypatch):
    monkeypatch.setenv("WANDB_API_KEY", MADE_UP[::-1])
    result = {"api_key": "abc", "token": "the", "max_tokens": 5, "notes": [f"as hf_{MADE_UP}", MADE_UP[::-1], 1]}
    assert Mask().data(result) == {"api_key": "***", "token": "the", "max_tokens": 5, "notes": ["as ***", "***", 1]}


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_a_stream_is_masked_wherever_it_is_cut(size):
    log = f"é hf_{MADE_UP} Bearer {MADE_UP}\n{KEY}at ftp://me:tangerine@host.invalid".encode() + b"\xff"
    mask = Mask()
    written = b"".join(mask.stream(log[at : at + size]) for at in range(0, len(log), size)) + mask.stream(b"")
    key = "-----BEGIN RSA PRIVATE KEY-----\n***\n-----END RSA PRIVATE KEY-----\n"
    assert written == f"é *** Bearer ***\n{key}at ftp://me:***@host.invalid".encode() + b"\xff"
