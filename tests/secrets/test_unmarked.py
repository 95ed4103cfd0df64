"""A credential that nobody declared reaches the program's object, and no output."""

import argparse
import json
import os
import pickle
import subprocess
import sys
from dataclasses import dataclass, field, make_dataclass
from pathlib import Path
from typing import Annotated

import pytest
import yaml

import setpoint
from setpoint import ConfigError, Env, Resolved, Target
from setpoint.api.saving.withheld import secrets_of

MADE_UP = "madeUp0123456789madeUp"
TOKEN = f"hf_{MADE_UP}"
URL = "postgresql://me:tangerine7@db.invalid/studies"


@dataclass
class Train:
    lr: float = 1.0
    hub_token: str | None = None
    eos_token: str = "</s>"
    login: str = ""
    storage: str = ""
    user: Annotated[str, Env("MADE_UP_API_KEY")] = ""
    extra: dict = field(default_factory=dict)


@dataclass
class WithDefaults:
    api_key: str = MADE_UP
    storage: str = URL
    judge_api_key: str = "EMPTY"


@dataclass
class Picky:
    api_key: str = ""

    def __post_init__(self):
        raise ValueError(f"api_key {self.api_key} is not known")


def connect(api_key: str, retries: int = 1):
    raise ValueError(f"{api_key} is refused")


@dataclass
class WithTarget:
    client: Target[object]


def load(*words, schema=Train, **options):
    files = [word for word in words if "=" not in word]
    return setpoint.load(Resolved[schema], *files, overrides=[word for word in words if "=" in word], **options)


def report(*words, **options):
    with pytest.raises(ConfigError) as caught:
        load(*words, **options)
    return str(caught.value)


def stored(folder):
    return "".join(path.read_text() for path in Path(folder).rglob("*") if path.is_file())


def test_resolved_instance_and_dict_are_masked_alike():
    run = load("hub_token=abc", f"login={TOKEN}", f"storage={URL}", "extra={hosts: [{password: 1234, port: 5432}]}")
    assert (run.value.hub_token, run.value.login, run.value.storage) == ("abc", TOKEN, URL)
    expected = {"lr": 1.0, "hub_token": "***", "eos_token": "</s>", "login": "***", "user": ""}
    expected |= {"storage": URL.replace("tangerine7", "***"), "extra": {"hosts": [{"password": "***", "port": 5432}]}}
    for config in (run, run.value, vars(run.value), pickle.loads(pickle.dumps(run))):
        assert setpoint.to_dict(config) == expected
        assert not any(text in setpoint.dump(config) for text in ("abc", MADE_UP, "tangerine7", "1234"))
    assert repr(run) == f"Resolved({setpoint.to_dict(run)!r})"


def test_switches_and_empty_values_stay():
    config = {"use_auth_token": True, "api_key": None, "hub_token": "", "max_tokens": 4096, "secret": 2047}
    assert setpoint.to_dict(config) == config == yaml.safe_load(setpoint.dump(config))


@pytest.mark.parametrize("value", [MADE_UP, "plum"])
def test_a_variables_credential_is_saved_as_its_reference(write, monkeypatch, value):
    monkeypatch.setenv("WANDB_API_KEY", value)
    monkeypatch.setenv("MADE_UP_API_KEY", value[::-1])
    run = load(write("a.yaml", "login: ${oc.env:WANDB_API_KEY}\nstorage: at ${login} now"))
    assert [setpoint.to_dict(run)[key] for key in ("login", "storage", "user")] == ["***", "at *** now", "***"]
    assert setpoint.to_dict(pickle.loads(pickle.dumps(run))) == setpoint.to_dict(run)
    saved = yaml.safe_load(setpoint.dump(run))
    assert (saved["login"], saved["user"]) == ("${oc.env:WANDB_API_KEY}", "${oc.env:MADE_UP_API_KEY}")
    assert load(write("saved.yaml", setpoint.dump(run))).value == run.value
    monkeypatch.delenv("WANDB_API_KEY")
    assert "needs the variable `WANDB_API_KEY`" in report("saved.yaml")


def test_what_a_resolver_makes_of_a_credential_is_one(write):
    run = load(write("a.yaml", "hub_token: plum\nlogin: ${back:${hub_token}}"), resolvers={"back": lambda t: t[::-1]})
    assert (run.value.login, setpoint.to_dict(run)["login"]) == ("mulp", "***")


@pytest.mark.parametrize("name", ["saved.yaml", "saved.json"])
def test_a_saved_config_is_equal_or_refuses(write, name):
    run = load(write("keys.yaml", f"hub_token: plum\nstorage: {URL}"), "login=as ${hub_token}")
    setpoint.save(run, name)
    saved = yaml.safe_load(Path(name).read_text())
    assert (saved["hub_token"], saved["login"]) == ("<secret-left-out>", "as ${hub_token}")
    assert saved["storage"] == "postgresql://me:<secret-left-out>@db.invalid/studies"
    assert report(name).count("needs a credential that was left out when the config was saved") == 2
    assert load(name, "hub_token=plum", f"storage={URL}").value == run.value
    assert load(name, "keys.yaml").value == load("keys.yaml", name).value == run.value
    other = write("other.yaml", f"hub_token: plum\nstorage: {URL}-2")
    assert "`storage` needs a credential" in report(other, name)


def test_only_a_default_that_the_run_had_is_left_to_the_class(write):
    assert yaml.safe_load(setpoint.dump(WithDefaults())) == {"judge_api_key": "EMPTY"}
    saved = write("saved.yaml", setpoint.dump(WithDefaults(api_key="plum")))
    assert "`api_key` needs a credential" in report(saved, schema=WithDefaults)


def test_commands_read_a_saved_config_without_its_credentials(write, run):
    setpoint.save(load(f"hub_token={TOKEN}"), "a.yaml")
    setpoint.save(load("hub_token=plum", "lr=2"), "b.yaml")
    assert json.loads(run("show", "a.yaml", "--format=json").stdout)["hub_token"] == "***"
    differences = json.loads(run("diff", "a.yaml", "b.yaml", "--format=json").stdout)["differences"]
    assert [row["key"] for row in differences] == ["lr"]


def test_data_differs_by_the_host_and_not_by_the_credential():
    def data(token, url):
        return load(f"hub_token={token}", f"storage={url}", "login=as ${hub_token}")._snapshot.data

    assert data(TOKEN, URL) == data("plum", URL.replace("tangerine7", "other"))
    assert data(TOKEN, URL) != data(TOKEN, URL.replace("db.", "db2."))


def test_children_are_told_of_credentials_but_a_plain_word_is_not_masked_in_logs():
    result = load("hub_token=plum", f"storage={URL}", "extra={api_key: EMPTY}", "login=plum")._snapshot
    assert secrets_of(result) == [[["hub_token"], "plum", []], [["storage"], URL, ["tangerine7"]]]
    assert result.data["login"] == "plum"


def test_diff_compares_credentials_and_shows_masks():
    rows = setpoint.diff(Train(hub_token="a1", storage=URL), Train(hub_token="b2", storage=URL + "2"))
    shown = URL.replace("tangerine7", "***")
    assert [(row.left.value, row.right.value) for row in rows] == [("***", "***"), (shown, shown + "2")]


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        (f"hub_tokn: {TOKEN}", "hub_tokn: ***"),
        (f"hub_tokn: {MADE_UP}", "hub_tokn: ***"),
        (f"{{hub_token: {MADE_UP}, lr: fast}}", "{hub_token: ***, lr: fast}"),
        (f'hub_token: "{MADE_UP}" oops', 'hub_token: "***" oops'),
        (f"lr: 1\nhub_token:{TOKEN}", "hub_token:***"),
        (f"lr: {TOKEN}", "but got `***`"),
        (f"lr: mysql://me:{MADE_UP * 3}@db.invalid", "but got `mysql://me:***@db.invalid`"),
        (f"hub_token: {MADE_UP}\nlr: ${{hub_token}}", "but got `***`"),
        (f"hub_token: {MADE_UP}\nhub_token: {MADE_UP}2", "hub_token: ***"),
        (f"hub_token: [{MADE_UP}]", "hub_token: [***]"),
        (f"hub_token: {TOKEN}\neos_tokn: stop", "eos_tokn: stop"),
    ],
)
def test_reports_mask_the_credential_and_nothing_else(write, text, kept):
    message = report(write("a.yaml", text))
    assert kept in message
    assert "madeUp" not in message


def test_the_underline_follows_a_mask(write):
    lines = report(write("a.yaml", f"{{hub_token: {TOKEN}, lr: fast}}")).splitlines()
    [at] = [number for number, line in enumerate(lines) if "^" in line]
    assert lines[at].index("^^^^") == lines[at - 1].index("fast")


@pytest.mark.parametrize("words", [[f"--hub_tokn={TOKEN}"], [TOKEN], [f"--hub_token:{TOKEN}"], [f"--{TOKEN}"], [URL]])
def test_a_misplaced_word_is_masked(words, capsys):
    with pytest.raises(SystemExit):
        setpoint.cli(Train, words)
    message = capsys.readouterr().err
    assert "error" in message
    assert MADE_UP not in message
    assert "tangerine7" not in message


def test_the_programs_own_exceptions_are_masked(write):
    assert "api_key *** is not known" in report(f"api_key={MADE_UP}", schema=Picky)
    file = write("a.yaml", f"client: {{_target_: {__name__}.connect, api_key: {MADE_UP}}}")
    client = load(file, schema=WithTarget).value.client
    assert (client.api_key, repr(client)) == (MADE_UP, f"Target({__name__}.connect, api_key='***')")
    assert setpoint.to_dict(WithTarget(client))["client"]["api_key"] == "***"
    with pytest.raises(ConfigError, match=r"\*\*\* is refused") as caught:
        client.build()
    assert MADE_UP not in str(caught.value)


@pytest.mark.parametrize("action", ["--help", "--print-config", "--explain=api_key", "--explain=storage"])
def test_the_programs_flags_mask_defaults_and_overridden_values(write, capsys, action):
    with pytest.raises(SystemExit) as ended:
        setpoint.cli(WithDefaults, [write("a.yaml", "api_key: plum"), "--api_key=quince", action])
    text = capsys.readouterr().out
    assert not ended.value.code
    assert "***" in text or "<secret-left-out>" in text
    assert not any(secret in text for secret in (MADE_UP, "tangerine7", "plum", "quince"))


@pytest.mark.parametrize("command", ["template", "schema", "reference"])
def test_pages_mask_defaults(write, run, command):
    fields = f"    api_key: str = {MADE_UP!r}\n    storage: str = {URL!r}\n    eos_token: str = 'stop'\n"
    write("train.py", f"import dataclasses\n@dataclasses.dataclass\nclass Train:\n{fields}")
    text = run(command, "train.py:Train").stdout
    assert "stop" in text
    assert MADE_UP not in text
    assert "tangerine7" not in text


def test_a_parsers_help_masks_defaults():
    parser = argparse.ArgumentParser(formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    setpoint.add_arguments(parser, WithDefaults)
    assert parser.parse_args([]).api_key == MADE_UP
    assert "EMPTY" in parser.format_help()
    assert MADE_UP not in parser.format_help()


def test_a_key_can_be_said_to_be_no_secret(write, run):
    data = {"data": {"api_key": "user_id"}, "api_key": "plum"}
    expected, public = data | {"api_key": "***"}, ["!data.api_key"]
    assert setpoint.to_dict(data, secrets=public) == expected
    assert "user_id" in setpoint.dump(data, secrets=public)
    assert setpoint.diff(data, {**data, "data": {"api_key": "b"}}, secrets=public)[0].left.value == "user_id"
    file = write("a.yaml", json.dumps(data))
    assert setpoint.to_dict(load(file, schema=dict, secrets=public)) == expected
    assert json.loads(run("show", file, "--format=json", "--secrets", *public).stdout) == expected


def test_a_class_keeps_the_word_that_a_key_is_no_secret_and_reports_stay_whole(write):
    data = make_dataclass("Data", [("api_key", str, "user_id")])
    schema = make_dataclass("Job", [("data", data, field(default_factory=data))])
    config = setpoint.load(schema, secrets=["!data.api-key"])
    assert setpoint.to_dict(config.data) == {"api_key": "user_id"}
    assert "dta: other" in report(write("a.yaml", "dta: other"), schema=schema, secrets=["!data.api_key"])


def test_a_declared_secret_stays_one():
    assert setpoint.to_dict({"pin": "a"}, secrets=["pin", "!pin"]) == {"pin": "***"}


def test_the_table_of_runs_masks_stored_credentials_but_not_a_key_that_is_no_secret(write, run):
    for name in ("a", "b"):
        write(f"runs/{name}/status.json", '{"status": "done"}')
        text = setpoint.dump({"api_key": f"column_{name}"}, secrets=["!api_key"])
        write(f"runs/{name}/config.yaml", f"{text}hub_token: {TOKEN}{name}\nstorage: {URL}{name}\n")
    table = run("runs", "runs", "--format=csv").stdout.splitlines()
    assert table[0].startswith("api_key,storage,status")
    assert table[1].startswith("column_a,postgresql://me:***@db.invalid/studiesa,")


HYDRA_PROGRAM = """
    import setpoint
    from omegaconf import DictConfig

    def train(cfg: DictConfig):
        print(cfg.login, cfg.api_key, cfg.db.url)
        assert "madeUp" in cfg.login and "madeUp" in cfg.api_key and "tangerine7" in cfg.db.url
        setpoint.record(seen=cfg.login)
        return {"seen": cfg.api_key, "all": setpoint.to_dict(cfg)["login"], "host": cfg.db.url}

    if __name__ == "__main__":
        setpoint.cli(train, hydra="conf/config.yaml", run_dir=True)
"""
HYDRA_CONFIG = """
    lr: 1
    login: ${oc.env:WANDB_API_KEY}
    api_key: ${oc.env:MINE}
    db: {host: db.invalid, url: "mysql://me:tangerine7@${db.host}/a"}
    name: ${hydra:job.override_dirname}
    hydra:
      run:
        dir: runs/${hydra.job.override_dirname}
"""


@pytest.fixture
def hydra_program(write, monkeypatch):
    pytest.importorskip("omegaconf")
    write("train.py", HYDRA_PROGRAM)
    write("conf/config.yaml", HYDRA_CONFIG)
    monkeypatch.setenv("WANDB_API_KEY", MADE_UP + "1")
    monkeypatch.setenv("MINE", "2madeUp0123456789")


def test_a_lazy_config_keeps_its_references_and_its_folder_has_no_credential(hydra_program):
    def launch(*words):
        return subprocess.run([sys.executable, "train.py", *words], capture_output=True, text=True)

    words = ["lr=2", f"+hub_token={TOKEN}"]
    assert launch(*words).stderr == ""
    assert os.listdir("runs") == ["lr=2"]
    assert yaml.safe_load(Path("runs/lr=2/.hydra/overrides.yaml").read_text()) == ["lr=2"]
    assert yaml.safe_load(Path("runs/lr=2/config.yaml").read_text())["login"] == "${oc.env:WANDB_API_KEY}"
    result = json.loads(Path("runs/lr=2/result.json").read_text())
    assert result == {"seen": "***", "all": "***", "host": "mysql://me:***@db.invalid/a"}
    assert "`hub_token` needs a credential" in launch("--resume-run", "runs/lr=2").stderr
    assert launch("--resume-run", "runs/lr=2", *words, "db.url='mysql://me:tangerine7@${db.host}/a'").returncode == 0
    assert "madeUp" not in stored("runs")
    assert "tangerine7" not in stored("runs")


def test_a_swept_function_gets_its_credentials_and_its_log_lacks_them(hydra_program, run):
    ended = run("sweep", "train.py:train", "conf/config.yaml", "--hydra", "--grid", "lr=1", "--out", "runs")
    assert ended.returncode == 0, ended.stderr
    assert "*** *** mysql://me:***@db.invalid/a" in stored("runs")
    assert "madeUp" not in stored("runs")
    assert "tangerine7" not in stored("runs")
