"""A planted secret is in no output of any command or call."""

import argparse
import importlib
import itertools
import json
import sys
import warnings
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest

import setpoint
from setpoint.commands.main import main

SECRET = "tangerine42"
PROGRAM = """
from dataclasses import dataclass, field
from typing import Annotated, Any

import pydantic
import setpoint

class Client:
    def __init__(self, key: Annotated[str, setpoint.Secret] = "", inner: Any = None): ...

@dataclass
class Hub:
    token: str = ""

@dataclass
class Private(Hub):
    key: Annotated[str, setpoint.Secret] = ""

@dataclass
class Serve:
    token: Annotated[str, setpoint.Secret, setpoint.Env("PLANTED")] = ""
    keys: dict[str, list[Annotated[str, setpoint.Secret]]] = field(default_factory=dict)
    wrapped: pydantic.SecretStr | None = None
    hub: Hub = field(default_factory=Hub)
    client: setpoint.Target[Client] | None = None
    url: str = ""
    port: int = 0

def serve(cfg: Serve):
    print(cfg)
    return [cfg.url]
"""
# Each way to plant it, with a reference that reaches it.
PLACES = {
    "marked": ({"token": SECRET}, "${token}"),
    "variable": ({}, "${env:PLANTED}"),
    "nested": ({"keys": {"a": [SECRET]}}, "${keys.a.0}"),
    "wrapped": ({"wrapped": SECRET}, "${wrapped}"),
    "listed": ({"hub": {"token": SECRET}}, "${hub.token}"),
    "subclass": ({"hub": {"_target_": "planted.Private", "key": SECRET}}, "${hub.key}"),
    "argument": ({"client": {"_target_": "planted.Client", "key": SECRET}}, "${client.key}"),
    "position": ({"client": {"_target_": "planted.Client", "_args_": [SECRET]}}, "${client._args_.0}"),
    "inner": ({"client": {"_target_": "planted.Client", "inner": {"_target_": "planted.Client", "key": SECRET}}}, "x"),
}
MISTAKES = [{}, {"port": "many"}, {"prot": 1}, {"port": "${url}"}]
OPTIONS = ["--schema=planted:Serve", "--secrets=hub.token"]


@pytest.fixture(params=PLACES)
def planted(request, write, monkeypatch, tmp_path):
    write("planted.py", PROGRAM)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "planted", raising=False)
    if request.param == "variable":
        monkeypatch.setenv("PLANTED", SECRET)
    data, reference = PLACES[request.param]
    return data | {"url": f"db/{reference}"}


def test_no_command_shows_it(planted, write, capsys):
    write("empty.yaml")
    for mistake, overridden in itertools.product(MISTAKES, (False, True)):
        file = write("a.json", json.dumps(planted | mistake))
        words = [file, *[f"~{key}" for key in planted if overridden]]
        keys = ["token", "keys", "wrapped", "hub", "client", "url"]
        commands = [["show", *words, flag] for flag in ("--origins", "--raw", "--format=json")]
        commands += [["check", *words, f"--format={format}"] for format in ("text", "json", "github")]
        for format in ("--format=text", "--format=json"):
            commands += [["explain", *words, *keys, format], ["diff", "empty.yaml", *words, format]]
        for command in commands:
            status = main([*command, *OPTIONS])
            output = "".join(capsys.readouterr())
            assert SECRET not in output, command
            assert output or (command[0] == "diff" and overridden) or ("--format=github" in command and not mistake)
            assert mistake or status == (command[0] == "diff" and not overridden), output


def test_no_call_shows_it(planted, write):
    schema = importlib.import_module("planted").Serve
    listed = {"secrets": ["hub.token"]}
    run = setpoint.load(setpoint.Resolved[schema], write("a.json", json.dumps(planted)), **listed)
    outputs = [run, run.history("url"), run.replace({"port": 1})]
    for config, options in ((run, {}), (run.value, listed)):
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            outputs += [setpoint.dump(config, **options), setpoint.to_dict(config, **options)]
        outputs.append(setpoint.diff(config, schema(), **options))
    assert SECRET not in repr(outputs)


def test_no_file_of_a_sweep_holds_it(planted, write, run):
    file = write("a.json", json.dumps(planted))
    ended = run("sweep", "planted:serve", file, "--grid=port=1", "--out=runs", OPTIONS[1], "--format=json")
    assert ended.returncode == 0, ended.stderr
    assert json.loads(ended.stdout)["runs"][0]["result"] in (["db/***"], ["***"], ["db/x"])
    files = [path.read_text() for path in Path("runs").rglob("*") if path.is_file()]
    assert SECRET not in "".join([ended.stdout, ended.stderr, *files])


def test_a_copy_of_a_secret_in_an_instance_is_saved_as_a_reference(write):
    config = {"token": SECRET, "url": f"${{a}}\\{SECRET}/{SECRET}"}
    setpoint.save(config, "a.yaml", secrets=["token"])
    assert SECRET not in Path("a.yaml").read_text()
    assert setpoint.load(dict, "a.yaml", overrides=[f"+token={SECRET}"]) == config


def test_help_does_not_show_a_listed_default(capsys):
    def serve(token: str = SECRET): ...

    parser = argparse.ArgumentParser()
    setpoint.add_arguments(parser, serve, secrets=["token"])
    with pytest.raises(SystemExit):
        setpoint.cli(serve, ["--help"], secrets=["token"])
    for text in (capsys.readouterr().out, parser.format_help()):
        assert "--token" in text and SECRET not in text


def test_a_misspelt_secret_key_is_reported(write):
    with pytest.warns(UserWarning, match="the secret `hub.tokn` is no key of the config"):
        setpoint.load(dict, write("a.yaml", "hub: {token: x}"), secrets=["hub.tokn"])


@pytest.mark.filterwarnings("ignore:.*loads back as `dict`")
@pytest.mark.filterwarnings("ignore:warning.unsaved-value")
def test_an_instance_keeps_the_secrets_that_its_load_listed():
    @dataclass
    class Hub:
        token: str = ""
        repo: str = "a/b"

    @dataclass
    class Train:
        private: Hub = field(default_factory=Hub)
        public: Hub = field(default_factory=lambda: Hub("open"))

    train = setpoint.load(Train, overrides=[f"private.token={SECRET}"], secrets=["private.token"])
    assert setpoint.to_dict(train, dotted=True) == {
        "private.token": "***",
        "private.repo": "a/b",
        "public.token": "open",
        "public.repo": "a/b",
    }
    for part in (train, train.private, {"hubs": [train.private]}, replace(train.private, repo="c")):
        assert SECRET not in setpoint.dump(part) + str(setpoint.to_dict(part))
    assert SECRET not in str(setpoint.diff(train, Train()))


def test_each_class_of_a_tuple_keeps_its_own_secrets():
    @dataclass
    class Model:
        name: str = "gpt2"

    @dataclass
    class Training:
        hub_token: str = ""

    both = setpoint.cli((Model, Training), ["--hub_token", SECRET], secrets=["hub-token"])
    assert [setpoint.to_dict(each) for each in (both, *both)] == [
        {"name": "gpt2", "hub_token": "***"},
        {"name": "gpt2"},
        {"hub_token": "***"},
    ]


def test_a_class_keeps_a_secret_that_it_stores_under_another_name():
    attrs, pydantic = pytest.importorskip("attrs"), pytest.importorskip("pydantic")

    @attrs.define
    class Private:
        _token: str = ""

    class Aliased(pydantic.BaseModel):
        key: str = pydantic.Field("", alias="token")

    for schema in (Private, Aliased):
        config = setpoint.load(schema, overrides=[f"token={SECRET}"], secrets=["token"])
        assert list(setpoint.to_dict(config).values()) == ["***"]
