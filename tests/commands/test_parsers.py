"""The commands that take a schema, given a program's own parser."""

import json
import sys

import jsonschema
import pytest

import setpoint
from setpoint.api.object_names import find_schema
from setpoint.commands.main import main

SOURCE = """
import argparse, os

def add_options(parser):
    parser.add_argument("data", help="Where the images are.")
    parser.add_argument("-b", "--batch-size", type=int, default=32, help="Per GPU, at 90%% (default: %(default)s)")
    parser.add_argument("--sched", choices=["cosine", "step"], default="cosine", help="One of %(choices)s.")
    parser.add_argument("--no-shuffle", dest="shuffle", action="store_false")
    parser.add_argument("--betas", type=float, nargs=2, default=(0.9, 0.99))
    parser.add_argument("--log", type=argparse.FileType("w"))
    parser.add_argument("--hf-token", default="Zq8x31kPw0vLm72RtY5nB4", help="Now %(default)s.")

def get_parser(add_help=True):
    made = argparse.ArgumentParser(description="Trains a net.", add_help=add_help)
    add_options(made)
    return made

def main():
    options = argparse.ArgumentParser()
    add_options(options)
    options.parse_args()
    open("trained", "w")

def train(lr: float = 0.1):
    open("trained", "w")

def broken() -> argparse.ArgumentParser:
    raise KeyError("HOME")

parser = get_parser()
tool = argparse.ArgumentParser()
commands = tool.add_subparsers(dest="job", required=True)
commands.add_parser("fit").add_argument("--lr", type=float, default=0.1, help="The step size.")
commands.add_parser("serve").add_argument("--port", type=int, default=80, help="Where it listens.")
"""


@pytest.fixture
def said(write, capsys, monkeypatch):
    write("own_options.py", SOURCE)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def said(*words, status=0):
        assert main(list(words)) == status
        return "".join(capsys.readouterr())

    return said


@pytest.mark.parametrize("name", ["parser", "get_parser", "add_options", "main"])
def test_a_function_that_makes_a_parser_runs_no_further_than_its_parse(said, name, tmp_path):
    assert "# Where the images are." in said("template", f"own_options.py:{name}")
    assert not (tmp_path / "trained").exists()


BUILD = "parser = argparse.ArgumentParser(add_help=False); parser.add_argument('--lr', default=0.5)"
TRAIN = "open('trained', 'w')"
LAYOUTS = {
    "known": (f"def main():\n    {BUILD}\n    parser.parse_known_args()\n    {TRAIN}", "main"),
    "intermixed": (f"def main():\n    {BUILD}\n    parser.parse_intermixed_args()\n    {TRAIN}", "main"),
    "with_a_parameter": (f"{BUILD}\ndef options(known=False):\n    return parser.parse_args()", "options"),
    "at_import": (f"{BUILD}\nparser.parse_known_args()\n{TRAIN}", "parser"),
    "in_two_steps": (
        f"parser = argparse.ArgumentParser()\nparser.parse_known_args([])\nparser.add_argument('--lr', default=0.5)\n"
        f"parser.parse_args()\n{TRAIN}",
        "parser",
    ),
    "in_two_steps_with_a_main_block": (
        "parser = argparse.ArgumentParser()\nparser.parse_known_args([])\nparser.add_argument('--lr', default=0.5)\n"
        f"if __name__ == '__main__':\n    parser.parse_args()\n    {TRAIN}",
        "parser",
    ),
    "in_two_steps_with_a_group": (
        "parser = argparse.ArgumentParser()\ngroup = parser.add_argument_group()\nparser.parse_known_args()\n"
        f"group.add_argument('--lr', default=0.5)\nparser.parse_args()\n{TRAIN}",
        "parser",
    ),
    "with_an_unparsed_argument": (f"{BUILD}\nparser.parse_known_args()\nparser.add_argument('-x')\n{TRAIN}", "parser"),
    "parsed_twice": (f"{BUILD}\nparser.parse_args()\nparser.set_defaults(x=1)\nparser.parse_args()\n{TRAIN}", "parser"),
    "with_comments": (
        f"{BUILD}\nparser.parse_known_args()\n{TRAIN}\n# parser.add_argument('--old')\n# parser.parse_args()",
        "parser",
    ),
    "with_a_later_parser": (
        f"{BUILD}\nparser.parse_known_args()\n{TRAIN}\ndef other():\n    {BUILD}\n    parser.parse_args()",
        "parser",
    ),
    "of_a_dataclass": (
        "import dataclasses\n@dataclasses.dataclass\nclass Train:\n    lr: float = 0.5\n"
        f"parser = argparse.ArgumentParser()\nsetpoint.add_arguments(parser, Train)\nparser.parse_args()\n{TRAIN}",
        "Train",
    ),
    "of_a_function": (f"def fit(lr: 'Rate' = 0.5): ...\n{BUILD}\nparser.parse_known_args([])\nRate = float", "fit"),
    "switched": (f"{BUILD}\nsetpoint.cli(parser, run_dir='trained')", "parser"),
    "made_at_import": (f"def get_parser():\n    {BUILD}\n    return parser\nget_parser().parse_args()", "get_parser"),
    "main_block": (f"if __name__ == '__main__':\n    {BUILD}\n    args = parser.parse_args()\n    {TRAIN}", "parser"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_script_of_any_layout_gives_its_parser_and_does_not_train(said, write, layout, tmp_path):
    source, name = LAYOUTS[layout]
    write(f"script_{layout}.py", f"import argparse, setpoint\n{source}")
    assert "lr: 0.5" in said("template", f"script_{layout}.py:{name}")
    assert not (tmp_path / "trained").exists()


def test_a_main_block_that_does_not_parse_with_that_name_is_not_run(said, write, tmp_path):
    write("no_parse.py", f"if __name__ == '__main__':\n    parser = {TRAIN}")
    assert "has no `parser`" in said("template", "no_parse.py:parser", status=2)
    assert not (tmp_path / "trained").exists()


def test_any_other_function_is_not_called_and_a_failure_is_said(said, tmp_path):
    assert "lr: 0.1" in said("template", "own_options.py:train")
    assert not (tmp_path / "trained").exists()
    assert "failed with KeyError: 'HOME'" in said("template", "own_options.py:broken", status=2)


def test_a_template_has_the_help_and_loads_back_to_the_defaults(said, write):
    text = said("template", "own_options.py:parser")
    assert all(part in text for part in ("# Trains a net.", "Per GPU, at 90%\n", "One of cosine, step."))
    assert "Zq8x" not in text
    parser = find_schema("own_options.py:parser")
    assert setpoint.cli(parser, ["x", "--config", write("a.yaml", text)]) == parser.parse_args(["x"])


def test_a_template_and_a_reference_have_every_subcommand(said):
    for command in ("template", "reference"):
        text = said(command, "own_options.py:tool")
        assert all(part in text for part in ("lr", "port", "serve"))


def test_a_reference_has_the_parsers_own_flags(said):
    text = said("reference", "own_options.py:parser")
    assert "| `batch_size`<br>`-b`, `--batch-size` | `int` | `32` |" in text
    assert "| `shuffle`<br>`--no-shuffle` | `bool` | `true` |" in text


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("parser", {"sched": "step", "betas": [1, 2]}, {"sched": "linear"}),
        ("tool", {"job": "serve", "port": 1}, {"job": "serve", "lr": 1}),
    ],
)
def test_a_json_schema(said, name, good, bad):
    validator = jsonschema.Draft202012Validator(json.loads(said("schema", f"own_options.py:{name}")))
    assert (validator.is_valid(good), validator.is_valid(bad)) == (True, False)


def test_check_finds_each_mistake_opens_no_file_and_leaves_required_arguments_to_the_line(said, write, tmp_path):
    schema = "--schema=own_options.py:get_parser"
    assert "0 errors" in said("check", schema, write("good.yaml", "log: out.txt"))
    assert not (tmp_path / "out.txt").exists()
    text = said("check", schema, write("bad.yaml", "batch_sise: 1\nbetas: [1]"), status=1)
    assert all(part in text for part in ("bad.yaml:1:1", "did you mean `batch_size`?", "bad.yaml:2:8"))


def test_an_override_may_choose_an_optional_subcommand(said, write):
    write("optional_job.py", SOURCE.replace(", required=True", ""))
    assert "lr: 1.0" in said("show", "--schema=optional_job.py:tool", "job=fit", "lr=1")


def test_explain_takes_the_parsers_flags(said, write):
    text = said("explain", "--schema=own_options.py:parser", write("a.yaml", "batch_size: 8"), "batch_size", "-b", "4")
    assert text.startswith("batch_size = 4\n")
    assert "a.yaml:1:13" in text
