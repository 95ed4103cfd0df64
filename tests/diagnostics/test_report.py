from dataclasses import dataclass, field
from typing import Annotated

import pytest
from reports import mistakes

from setpoint import Secret

SECRET = "hunter2xyz"


@dataclass
class Hub:
    token: Annotated[str, Secret] = ""
    retries: int = 0


@dataclass
class Train:
    steps: int = 0
    hub: Hub = field(default_factory=Hub)


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.yaml", 'hub:\n  token: "@', ""),
        ("a.yaml", "hub:\n  token: @: x", ""),
        ("a.yaml", "hub:\n  token: *@", ""),
        ("a.yaml", "hub:\n\ttoken: @", ""),
        ("a.yaml", "hub:\n  token: x\n  @==\n  retries: 1", ""),
        ("a.yaml", 'hub:\n  token: "x\n    @==\\q"', ""),
        ("a.yaml", "hub:\n  tokn: @", ""),
        ("a.yaml", "hub:\n  token:@", ""),
        ("a.yaml", "hub:\n  token: @\n  token: x@", ""),
        ("a.yaml", "hub:\n  token: @\u00a0", "hub.token=other"),
        ("a.yaml", "hub: {token: @, retries: x}", "hub.token=other"),
        ("a.yaml", "hub: {retries: x, tokn: @}", ""),
        ("a.yaml", "hub: {token:@}", ""),
        ("a.yaml", "@", ""),
        ("a.yaml", "hub: {token: @é}".encode("latin-1"), ""),
        ("a.json", '{"hub": {"token": "@",}}', ""),
        ("a.json", '{"hub": {"tokn": "@"}, "steps": "x"}', ""),
        ("a.toml", "[hub]\ntoken = @", ""),
        ("a.toml", 'hub = {tokn = "@", retries = "x"}', ""),
        *(
            ("a.yaml", "", words)
            for words in (
                "--hub.token a @",
                "--hub.token a -@",
                "--hub.token a b/@",
                "--hub.token= @",
                "--hub.tokn @",
                "--hub.tokn=@",
                "-hub.token=@",
                "hub.token @",
                "--hub.token:@",
                "--hub={token:@",
                "--hub.token+=@",
            )
        ),
    ],
)
def test_a_secret_never_shows(write, name, text, words):
    content = (text if isinstance(text, bytes) else text.encode()).replace(b"@", SECRET.encode())
    error = mistakes(Train, write(name, content), overrides=words.replace("@", SECRET).split())
    assert SECRET[:6] not in f"{error} {error!r}"
