from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

import pydantic
import pytest
from reports import report

import setpoint
from setpoint import Resolved, Secret, Target, load


def login(token: Annotated[str, Secret] = "", user: str = ""):
    return token, user


def visit(user: str = ""):
    return user


@dataclass
class Cloud:
    kind: Literal["cloud"] = "cloud"
    token: Annotated[str, Secret] = ""


@dataclass
class Csv:
    kind: Literal["csv"] = "csv"


@dataclass
class Run:
    log: Cloud | Csv = field(default_factory=Csv)
    keys: list[Annotated[str, Secret]] = field(default_factory=list)
    url: str = ""
    port: int = 0


@dataclass
class Session:
    auth: Target | None = None


AUTH = f"auth: {{_target_: {__name__}.login, token: hunter2, user: me}}"


@pytest.mark.parametrize(
    ("schema", "text", "word", "key"),
    [
        (Session, AUTH, "auth=null", "auth"),
        (Session, AUTH, "~auth", "auth"),
        (Session, AUTH, f"auth={__name__}.visit", "auth"),
        (Run, "log: {kind: cloud, token: hunter2}", "log.kind=csv", "log"),
        (Run, "log: {kind: cloud, token: &t hunter2}\nurl: *t", "url=x", "url"),
    ],
)
def test_a_secret_stays_one_after_it_has_lost(write, capsys, schema, text, word, key):
    with pytest.raises(SystemExit, match="0"):
        setpoint.cli(schema, [write("a.yaml", text), word, "--explain", key])
    printed = capsys.readouterr()
    assert key in printed.out
    assert "hunter2" not in printed.out + printed.err


@pytest.mark.parametrize("secret", ["log: {kind: cloud, token: &t hunter2}", "keys: [&t hunter2]"])
def test_an_alias_of_a_secret_is_one(write, secret):
    file = write("a.yaml", f"{secret}\nurl: *t")
    run = load(Resolved[Run], file)
    assert (run.value.url, run.history("url")[-1].value) == ("hunter2", "***")
    assert "hunter2" not in setpoint.dump(run) + report(Run, write("b.yaml", f"{secret}\nport: *t"))
    run = load(Resolved[Run], file, overrides=["url=x"])
    assert [step.value for step in run.history("url")] == ["", "***", "x"]
    assert "url: x" in setpoint.dump(run)


class Model(pydantic.BaseModel):
    pin: pydantic.Secret[int]
    word: pydantic.Secret[str]


def test_pydantics_generic_secret():
    run = load(Resolved[Model], overrides=["pin=8642", "word=0123"])
    assert (run.value.pin.get_secret_value(), run.value.word.get_secret_value()) == (8642, "0123")
    assert [run.history(key)[-1].value for key in ("pin", "word")] == ["***", "***"]


def test_a_secret_spelt_with_escapes_is_masked_where_it_is_repeated(write):
    @dataclass
    class Job:
        token: Annotated[str, setpoint.Secret] = ""
        steps: int = 1

    write("run.yaml", 'token: "hunter\\x32-hunter"\nsteps: "hunter\\x32-hunter"')
    with pytest.raises(setpoint.ConfigError) as caught:
        setpoint.load(Job, "run.yaml")
    assert "hunter" not in str(caught.value)


def test_a_pydantic_secret_is_interpolated_as_its_value():
    from pydantic import SecretStr

    @dataclass
    class Job:
        token: SecretStr
        header: str = ""

    run = setpoint.load(setpoint.Resolved[Job], overrides=["token=hunter2-hunter2", "header=Bearer ${token}"])
    assert run.value.header == "Bearer hunter2-hunter2" and "hunter2" not in setpoint.dump(run)


def test_a_default_that_fails_before_a_secret_is_decoded_does_not_show_it():
    def refuse():
        raise ValueError("no access with tangerine-42")

    @dataclass
    class Run:
        rows: int = field(default_factory=refuse)
        word: Annotated[str, Secret] = ""

    with pytest.raises(setpoint.ConfigError, match=r"ValueError: no access with \*\*\*$"):
        setpoint.load(Run, overrides=["word=tangerine-42"])


@dataclass
class Copies:
    pin: Annotated[int, Secret] = 0
    pins: Annotated[dict[str, int], Secret] = field(default_factory=dict)
    password: str = ""
    name: str = ""
    data: Path = Path()


@pytest.mark.parametrize(
    ("words", "secret"),
    [
        (["pin=987654321", "name=run-${pin}"], "987654321"),
        (["pins.door=987654321", "name=run-${pins.door}"], "987654321"),
        ([f"data=https://{'k7Qm2xVb' * 5}@host/x"], "k7Qm2xVb" * 5),
        (["password=plum-42x", "name=${password}"], "plum-42x"),
        (["data=s3://me:tangerine-42@bucket/x"], "tangerine-42"),
    ],
)
def test_an_instance_is_saved_without_the_copies_of_its_secrets(words, secret):
    config = setpoint.load(Copies, overrides=words)
    assert secret in repr((config.name, config.data))
    assert secret not in setpoint.dump(config) + repr(setpoint.to_dict(config))
