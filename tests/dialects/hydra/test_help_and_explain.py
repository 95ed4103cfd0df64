"""What a Hydra program says about its keys."""

from dataclasses import dataclass

import pytest
from launching import python

import setpoint

APP = """
import dataclasses, setpoint
from hydra.core.config_store import ConfigStore

@dataclasses.dataclass
class Label:
    text: str = "${width}"

ConfigStore.instance().store("label", Label, package="label")
own = {"twice": lambda n: 2 * n, "unasked": lambda: print("called")}
setpoint.hydra_main("conf", "config", None, resolvers=own, secrets=["login"])(lambda cfg: None)()
"""
REFERENCES = """
defaults: [label, _self_]
width: 384
head: {width: '${twice:${width}}', depth: 2}
tail: ${head}
other: '${unasked:}'
home: ${oc.env:NOT_SET}
login: opensesame
url: x/${login}
header: Bearer ${oc.env:HF_TOKEN}
"""


@pytest.fixture
def explain(write):
    pytest.importorskip("hydra")
    write("app.py", APP), write("conf/config.yaml", REFERENCES)
    return lambda key, *words: python("app.py", *words, "--explain", key, HF_TOKEN="hf_" + "aB3d" * 9)


def test_a_reference_is_explained_with_its_value_and_its_inputs(explain):
    ended = explain("head.width", "width=4")
    assert (ended.stdout, ended.stderr) == (
        "head.width = 8\n"
        "  set to    8   conf/config.yaml:4:15\n"
        "  computed from ${twice:${width}}\n"
        "    width = 4   flag width\n",
        "",
    )


@pytest.mark.parametrize(("key", "line"), [("tail.width", "tail.width = 768"), ("label", 'label.text = "384"')])
def test_a_part_of_a_reference_and_a_typed_one(explain, key, line):
    assert explain(key).stdout.splitlines()[0] == line


def test_a_reference_without_a_value_stays_as_it_is_written(explain):
    ended = explain("home")
    assert "${oc.env:NOT_SET}" in ended.stdout.splitlines()[0]
    assert ended.stderr.startswith("warning[bad-reference]: `${oc.env:NOT_SET}` in `home` needs the variable")


@pytest.mark.parametrize("key", ["url", "header"])
def test_a_secret_that_a_reference_gives_is_masked(explain, key):
    ended = explain(key)
    assert "***" in ended.stdout
    assert not any(secret in ended.stdout + ended.stderr for secret in ("opensesame", "aB3d"))


def help_of(capsys, schema, *topic):
    with pytest.raises(SystemExit):
        setpoint.cli(schema, ["--help", *topic], hydra="conf")
    return capsys.readouterr().out


@pytest.fixture
def commented(write):
    write(
        "conf/config.yaml",
        """\
        defaults:
          - optim: sgd  # or adam
          - _self_

        # ---------
        # How long it trains,
        # in steps.
        steps: 10  # At least 1.
        # seed: 7
        colour: "red # dark"
        notes: |  # Free text.
          # not a comment
        # The widths.
        layers:
          - 1  # the first
        optim:
          lr: 0.5  # tuned by hand
        # The log.
        log: {every: 1, to: out}
        api_key: abcdef123456  # was zyxwvu987654
        server: x  # as in https://me:hunter2hunter2@host/
        """,
    )
    write("conf/optim/sgd.yaml", "# @package optim\nlr: 0.1  # The step size.\n")


def test_a_comment_is_the_help_of_its_key(commented, capsys):
    assert help_of(capsys, dict).partition("settings:\n")[2].splitlines() == [
        "  optim.lr=0.5",
        "      The step size.",
        "  steps=10",
        "      How long it trains, in steps. At least 1.",
        '  colour="red # dark"',
        '  notes="# not a comment\\n"',
        "      Free text.",
        "  layers=[1]",
        "      The widths.",
        "  log",
        "      The log.",
        "  log.every=1",
        "  log.to=out",
        "  api_key=***",
        "  server=x",
        "      as in https://me:***@host/",
    ]
    assert help_of(capsys, dict, "optim.lr") == "settings:\n  optim.lr=0.5\n      The step size.\n"


def test_a_fields_own_description_comes_first(commented, capsys):
    @dataclass
    class Train:
        steps: int = 1
        notes: str = ""
        """Anything."""

    assert "How long it trains" in help_of(capsys, Train, "steps")
    assert help_of(capsys, Train, "notes").endswith("      Anything.\n")
