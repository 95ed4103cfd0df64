"""Every format, saved as people save it, gives the clean file's result or a message that names the cause."""

import os
import re
import subprocess
import sys
import unicodedata
from pathlib import Path
from typing import NamedTuple

import pytest
from long_forms import slow_after
from reports import mistakes

import setpoint
from setpoint.commands.main import main
from setpoint.pysource.docstrings import parse_docstring


class Sample(NamedTuple):
    """`files` are saved in each form, and `shows` is part of what the command prints for the clean ones."""

    words: list[str]
    shows: str
    files: dict[str, str]


SOURCE = '''\
from dataclasses import dataclass
from typing import Annotated

from setpoint import Renamed


@dataclass
class Train:
    """Entraîne un modèle.

    Attributes:
        name: The 名前. Defaults to "été".
        größe (int): How large. Defaults to 3.
        mode: How fast. Defaults to "slow".

    Examples:
        >>> print(Train().name, "模型")
        été 模型
        >>> for size in (1, 2):
        ...     print(size)
        1
        3
    """

    name: Annotated[str, Renamed("título")] = "été"
    größe: int = 2
    mode: str = "fast"


def train(config: Train):
    return {"length": len(config.name), "名前": config.name}
'''
EXAMPLE = '>>> print("été", "模型")\nété 模型\n>>> for size in (1, 2):\n...     print(size)\n1\n3\n'
HEADER = """\
// Réglé à la main: 模型
#define ITEMS \\
    4
enum class target_arch : unsigned int { invalid = 0, gfx1 = 1, unknown = 99 };
template<unsigned int Block, unsigned int Items> struct tile {};
template<unsigned int arch, class key_type, class enable = void> struct pick : formula<key_type> {};
template<class K>
struct pick<static_cast<unsigned int>(target_arch::gfx1), K, std::enable_if_t<(sizeof(K) == 4)>>
    : tile<256, ITEMS> {};
"""
VLLM = "E=8,N=64,device_name=H200.json"
SAMPLES = {
    "yaml": Sample(["show", "a.yaml"], "größe: 模型 1", {"a.yaml": 'm:\n  größe: "模型 1"\n  l:\n    - a\n'}),
    "json": Sample(["show", "a.json"], "größe: 模型 1", {"a.json": '{\n  "größe": "模型 1",\n  "l": [1, 2]\n}\n'}),
    "toml": Sample(["show", "a.toml"], "größe: 模型 1", {"a.toml": '[m]\n"größe" = "模型 1"\nl = [1, 2]\n'}),
    "hydra": Sample(
        ["show", "--hydra", "a.yaml"],
        "réseau:\n  größe: 模型",
        {"a.yaml": "defaults:\n  - model: small\n", "model/small.yaml": '# @package réseau\ngröße: "模型"\n'},
    ),
    "plain table": Sample(
        ["tuned", "get", "t.yaml", "--device=gfx1"],
        "模型",
        {"t.yaml": 'format: 1\nentries:\n  - arch: gfx1\n    params: {größe: "模型", block: 4}\n'},
    ),
    "vllm": Sample(
        ["tuned", "get", VLLM, "--device=H200", "batch_size=2"],
        "模型",
        {VLLM: '{\n  "1": {"größe": "a"},\n  "2": {"größe": "模型"}\n}\n'},
    ),
    "kernel tuner": Sample(
        ["tuned", "get", "cache.json", "--device=A"],
        "模型",
        {
            "cache.json": '{\n  "device_name": "A",\n  "tune_params_keys": ["größe"],\n  "cache": {\n'
            '"a": {"größe": "a", "time": 2},\n"b": {"größe": "模型", "time": 1},\n'
        },
    ),
    "rocprim": Sample(["tuned", "get", "a.hpp", "--device=gfx1", "key_type=int"], "Items", {"a.hpp": HEADER}),
    "lint": Sample(["lint", "train.py"], "2 errors", {"train.py": SOURCE}),
    "docstring": Sample(["examples", "train.py"], "train.py:19", {"train.py": SOURCE}),
    "docstring in a folder": Sample(["examples", "."], "train.py:19", {"train.py": SOURCE}),
    "markdown": Sample(["examples", "a.md"], "a.md:6", {"a.md": f"# Été\n\n``` pycon\n{EXAMPLE}```\n"}),
    "rest": Sample(
        ["examples", "a.rst"],
        "a.rst:5",
        {"a.rst": '.. code-block:: python\n\n   for name in ["模型"]:\n       size = 1\n   assert size == 2\n'},
    ),
    "pyproject": Sample(
        ["lint", "."],
        "0 files",
        {"pyproject.toml": '[project]\nname = "été"\n[tool.setpoint.lint]\nexclude = ["模型", "a.py"]\n', "a.py": ""},
    ),
}
FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "no final newline": lambda text: text.rstrip("\n").encode(),
    "tabs": lambda text: re.sub(r"(?m)^(?:    )+|^  (?=\")", lambda m: "\t" * -(-len(m[0]) // 4), text).encode(),
    "trailing blanks": lambda text: re.sub(r"(?<!\\)\n", " \t\n", text).encode(),
    "curly quotes": lambda text: re.sub(r'(?<!")"([^"\n]+)"(?!")', r"“\1”", text).encode(),
    "no-break spaces": lambda text: text.replace(" ", "\u00a0").encode(),
}
# The pairs that cannot give the clean result, and the words that name the cause.
REFUSED = {
    **{(name, "curly quotes"): "curly quotes|straight (double )?quotes|U\\+201C" for name in SAMPLES},
    **{(name, "no-break spaces"): "no-break|U\\+00A0" for name in SAMPLES if name != "rocprim"},
    **{(name, "utf-16"): "save it as UTF-8" for name in SAMPLES},
    **{(name, "tabs"): "a tab is used" for name in ("yaml", "plain table")},
}
ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONIOENCODING": ""}


@pytest.fixture
def outcome(write, capsys):
    """Save files, and run a command. Gives its status and its output."""

    def outcome(words, files, form=str.encode):
        for name, text in files.items():
            write(name, form(text))
        return main(words), "".join(capsys.readouterr())

    return outcome


def gist(outcome):
    """Without the quoted lines and the columns, which follow the way that the file is saved."""
    status, output = outcome
    return status, re.sub(r"(?m)^[ \d]*\|.*\n|(?<=\d):\d+$", "", output), output.count(" | ")


@pytest.mark.parametrize("name", slow_after(5, SAMPLES))
def test_each_form_gives_the_clean_result_or_names_the_cause(outcome, name):
    words, shows, files = SAMPLES[name]
    clean = outcome(words, files)
    assert shows in clean[1]
    for form, saved in FORMS.items():
        if any(saved(text) != text.encode() for text in files.values()):
            status, output = outcome(words, files, saved)
            if cause := REFUSED.get((name, form)):
                assert status and re.search(cause, output), (form, output)
            else:
                assert gist((status, output)) == gist(clean), form


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("hydra", "# @package ", "#\u00a0@package\u00a0"),
        ("rocprim", "\\\n", "\\ \n"),
        ("lint", '"slow"', "“slow”"),
        ("lint", "größe", unicodedata.normalize("NFD", "größe")),
        ("lint", "        größe (int): ", "\u00a0" * 8 + "größe\u00a0(int):\u00a0"),
        ("lint", "mode: How", "mode\uff08str\uff09\uff1aHow"),
        ("docstring", "        >>> ", "\u00a0" * 8 + ">>>\u00a0"),
        ("markdown", "...     ", "..." + "\u00a0" * 5),
        ("rest", "\n   ", "\n\u00a0\u00a0\u00a0"),
        ("rest", ".. code-block:: ", "..\u00a0code-block::\u00a0"),
    ],
)
def test_a_pasted_piece_changes_nothing(outcome, name, old, new):
    words, _, files = SAMPLES[name]
    assert any(old in text for text in files.values())
    pasted = outcome(words, files, lambda text: text.replace(old, new).encode())
    assert gist(pasted) == gist(outcome(words, files))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: [“b, c”]", "curly quotes"),
        ("a: “b # c”", "curly quotes"),
        ("a: b\u00a0# c", "no-break"),
        ("a: 1\nb\u200b: 2", "zero-width space"),
        ("a: 1\nb: \ufeffc", "byte-order mark"),
    ],
)
def test_pasted_yaml_is_not_misread(write, text, cause):
    assert cause in str(mistakes(dict, write("a.yaml", text)))


@pytest.mark.parametrize("above", ["---\n", "# A small model.\n"])
def test_a_package_header_that_hydra_would_pass_over_is_pointed_out(outcome, above):
    words, _, files = SAMPLES["hydra"]
    status, output = outcome(words, files, lambda text: text.replace("# @", f"{above}# @").encode())
    assert (status, output[:7]) == (0, "model:\n")
    assert "only at the top of a file" in output


@pytest.mark.parametrize("separator", ["\x85", "\u2028", "\u2029"])
def test_lines_are_counted_as_editors_count_them(outcome, separator):
    text = f'mode: "a{separator}b"\ntítulo: x\n'
    words = ["migrate", "a.yaml", "--schema=train.py:Train", "--write"]
    assert outcome(words, {"a.yaml": text, "train.py": SOURCE})[0] == 0
    assert Path("a.yaml").read_bytes() == text.replace("título", "name").encode()
    assert setpoint.load(setpoint.Resolved[dict], "a.yaml").history("name")[-1].origin.line == 2
    assert "a.yaml:2:5" in outcome(["show", "a.yaml"], {"a.yaml": f'a: "{separator}"\nb: c: d\n'})[1]


def test_numpy_entries_may_have_any_name():
    entries = parse_docstring("Train.\n\nParameters\n----------\ngröße, 名前 : int\n    How large.").entries
    assert [(entry.name, entry.type) for entry in entries] == [("größe", "int"), ("名前", "int")]


def test_a_column_in_a_header_counts_characters(outcome):
    words, _, _ = SAMPLES["rocprim"]
    assert (
        "a.hpp:7:10"
        in outcome(words, {"a.hpp": HEADER.replace("template<class K>", "/* 模型 */ template<class K>")})[1]
    )


@pytest.mark.parametrize("form", ["crlf", "bom", "no final newline"])
@pytest.mark.parametrize(
    ("words", "name", "old", "new"),
    [
        (["examples", "a.md", "--update"], "a.md", f"```pycon\n{EXAMPLE}```\n", ("1\n3", "1\n2")),
        (["migrate", "a.yaml", "--schema=train.py:Train", "--write"], "a.yaml", "título: 模型\n", ("título", "name")),
    ],
)
def test_a_rewritten_file_stays_in_its_form(outcome, write, form, words, name, old, new):
    write("train.py", SOURCE)
    outcome(words, {name: old}, FORMS[form])
    assert Path(name).read_bytes() == FORMS[form](old.replace(*new))


@pytest.mark.parametrize("hydra", [False, True])
@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--name=“a”"], "curly quotes"),
        (["name=‘a’"], "curly quotes"),
        (["--name", "“a", "b”"], "curly quotes"),
        (["name=[“a”,“b”]"], "curly quotes"),
        (["--name=a\u00a0--mode=b"], "no-break space"),
        (["name=a\u00a0mode=b"], "no-break space"),
        (["--name=a\u00a0b.yaml"], "no-break space"),
        (["--name\u00a0a"], "no-break space"),
        (["--name=a\u00a0"], "no-break space"),
    ],
)
def test_pasted_flags_are_not_misread(write, words, cause, hydra):
    assert cause in str(mistakes(dict, write("a.yaml", "name: x\nmode: y"), overrides=words, hydra=hydra))


@pytest.mark.parametrize("value", ["l’été", "say “hi”", "“Hi” to all", "10\u00a0km", "模型"])
def test_the_same_characters_in_a_sentence_are_kept(value):
    assert setpoint.load(dict, default={"name": ""}, overrides=[f"--name={value}"]) == {"name": value}


@pytest.fixture
def elsewhere(tmp_path):
    """Run Python in the ASCII locale, in a folder whose name has spaces and accents."""
    folder = tmp_path / "mes données 模型"

    def elsewhere(words, files):
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(text.encode())
        done = subprocess.run([sys.executable, *words], cwd=folder, env=os.environ | ASCII, capture_output=True)
        return done.returncode, (done.stdout + done.stderr).decode()

    return elsewhere


@pytest.mark.parametrize("name", slow_after(4, SAMPLES))
def test_the_locale_and_the_folder_change_nothing(outcome, elsewhere, name):
    words, _, files = SAMPLES[name]
    clean = outcome(words, files)
    assert elsewhere(["-m", "setpoint", *words], files) == clean


SAVE = """
import sys, setpoint, train
setpoint.save(setpoint.load(train.Train, sys.argv[1]), "saved.yaml")
sys.stdout.buffer.write(open("saved.yaml", "rb").read())
"""


@pytest.mark.parametrize(
    ("words", "status", "shows"),
    slow_after(
        3,
        [
            (["-c", SAVE, "é 模.yaml"], 0, "name: 模型"),
            (["-c", "import setpoint, train; setpoint.cli(train.Train)", "--help"], 0, "The 名前"),
            (["-m", "setpoint", "show", "é 模.yaml", "--origins"], 0, "name: 模型  # é 模.yaml:1:7"),
            (["-m", "setpoint", "template", "train.py:Train"], 0, "\ngröße: 2"),
            (["-m", "setpoint", "migrate", "old.yaml", "--schema=train.py:Train", "--write"], 0, "+name: été"),
            (["-m", "setpoint", "sweep", "train.py:train", "é 模.yaml", "--grid", "mode=a", "--out=é"], 0, "模型  é/"),
            (["-m", "setpoint", "show", "é 模.yaml", "--name=été"], 2, "set PYTHONUTF8=1"),
            (["-m", "setpoint", "show", "heir.yaml"], 2, "set PYTHONUTF8=1"),
        ],
    ),
)
def test_commands_in_the_ascii_locale(elsewhere, words, status, shows):
    files = {
        "train.py": SOURCE,
        "é 模.yaml": "name: 模型",
        "old.yaml": "título: été\n",
        "heir.yaml": "_base_: é 模.yaml",
    }
    found, output = elsewhere(words, files)
    assert (found, shows in output) == (status, True), output


@pytest.mark.parametrize("form", ["crlf", "bom", "no final newline", "tabs", "trailing blanks", "utf-16"])
def test_descriptions_survive_any_way_of_saving(outcome, form):
    words, files = ["template", "train.py:Train"], {"train.py": SOURCE}
    status, output = outcome(words, files, FORMS[form])
    assert (status, "save it as UTF-8" in output, "# How large." in output) == (
        (2, True, False) if form == "utf-16" else (0, False, True)
    )
