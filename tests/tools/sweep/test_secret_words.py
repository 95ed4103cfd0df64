"""Other users can read a command line, so a secret is on one only where the user has put it."""

import sys
from itertools import product
from pathlib import Path

import pytest
from long_forms import slow_after

TOKEN = "hf_madeUp0123456789abcdefXYZ"
SPY = "import sys\nprint(sys.argv[1:], file=open('words', 'w'))\n"


@pytest.fixture(autouse=True)
def project(write):
    write("base.yaml", f"lr: 1\nhub_token: {TOKEN}"), write("other.py", SPY)
    write("own.py", SPY + "import setpoint\nprint(setpoint.cli(dict)['hub_token'], file=open('got', 'w'))")


@pytest.mark.parametrize(("word", "is_there"), [("{flags}", False), ("{overrides}", False), ("{hub_token}", True)])
def test_only_its_own_placeholder_gives_a_files_secret(swept, word, is_there):
    swept("base.yaml", "--grid=lr=2", "--", sys.executable, "other.py", word)
    assert (TOKEN in Path("words").read_text()) == is_there
    assert not any(TOKEN.encode() in path.read_bytes() for path in Path("out").rglob("*") if path.is_file())


def test_a_program_that_uses_setpoint_gets_it_beside_the_config(swept):
    swept("base.yaml", "--grid=lr=2", "--", sys.executable, "own.py", "{config}")
    assert TOKEN not in Path("words").read_text() and Path("got").read_text() == TOKEN + "\n"


def test_another_program_is_not_given_a_config_that_lacks_it(swept):
    assert swept("base.yaml", "--grid=lr=2", "--", sys.executable, "other.py", "{config}", status=2)[1] == (
        "error[unsaved-value]: `{config}` leaves out the credential `hub_token`, and the command "
        "does not use setpoint\n"
        "help: give it to the program by a variable instead, or store it with `--secrets '!hub_token'`\n"
    )


def test_a_credential_among_the_words_of_a_setting_is_masked(write, run):
    write("serve.yaml", "args: [--port, '80', --api-key, madeUp0123456789]\nsetup: wandb login " + "0a" * 20)
    assert run("show", "serve.yaml").stdout == 'args: ["--port", "80", "--api-key", "***"]\nsetup: "wandb login ***"\n'


DECLARED = """
import sys
from dataclasses import dataclass
from typing import Annotated
import setpoint

@dataclass
class Train:
    lr: float = 1
    key: Annotated[str, setpoint.Secret, setpoint.Alias("-k")] = ""

if __name__ == "__main__":
    config = setpoint.cli(Train)
    print(sys.argv)
    setpoint.record(lr=config.lr, length=len(config.key))
"""


@pytest.mark.parametrize(
    "own", slow_after(1, ["--key sesame {flags}", "-k sesame {flags}", "{config} -ksesame", "key=sesame {config}"])
)
def test_a_declared_secret_among_the_commands_words_is_masked(run, swept, write, own):
    words = ["--schema", write("t.py", DECLARED) + ":Train", "lr=2", "--", sys.executable, "t.py", *own.split()]
    shown = run("sweep", "--dry-run", *words).stdout
    assert "***" in shown and "sesame" not in shown
    assert swept(*words)[0][0]["result"] == {"lr": 2, "length": 6}
    assert [path.name for path in Path("out").rglob("*") if path.is_file() and b"sesame" in path.read_bytes()] == []
    assert "0 to run, 1 done before" in swept(*(word.replace("sesame", "rotated") for word in words))[1]


SHORT = {
    "parser": "import argparse\nschema = argparse.ArgumentParser()\nschema.add_argument('--lr')\n"
    "schema.add_argument('-p', '--password')\nschema.add_argument('-v', action='store_true')\n",
    "function": "import setpoint, typing\n"
    "def schema(lr: int = 1, password: typing.Annotated[str, setpoint.Alias('-p')] = ''): ...\n",
}


@pytest.mark.parametrize(
    ("kind", "own"),
    slow_after(2, [*product(SHORT, ["-p abcde", "-pabcde", "-p abcde -p other"]), ("parser", "-vpabcde")]),
)
def test_a_short_credential_is_left_out_of_the_recorded_command(run, swept, write, kind, own):
    schema = write("short.py", SHORT[kind]) + ":schema"
    words = ["--schema", schema, "lr=2", "--", sys.executable, "other.py", *own.split(), "{flags}"]
    shown = run("sweep", "--dry-run", *words).stdout
    assert "***" in shown and "abcde" not in shown
    swept(*words)
    assert "abcde" in Path("words").read_text()
    assert [path.name for path in Path("out").rglob("*") if path.is_file() and b"abcde" in path.read_bytes()] == []
