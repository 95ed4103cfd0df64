from pathlib import Path

import pytest

from setpoint.commands.main import main

SCHEMA = """
from dataclasses import dataclass, field
from typing import Annotated
from setpoint import Renamed, Secret, removed
@dataclass
class Optimizer:
    lr: Annotated[float, Renamed("rate"), Renamed("solver.lr")] = 0.1
    decay: float = 0
@removed(bias="always on")
@dataclass
class Layer:
    width: Annotated[int, Renamed("size")] = 1
@removed(fp16="gone")
@dataclass
class Train:
    optimizer: Annotated[Optimizer, Renamed("optim")] = field(default_factory=Optimizer)
    clip: Annotated[float, Renamed("optimizer.clip")] = 0
    layers: Annotated[list[Layer], Renamed("blocks")] = field(default_factory=list)
    extra: dict = field(default_factory=dict)
@dataclass
class Private(Train):
    token: Annotated[str, Secret, Renamed("key")] = ""
"""


@pytest.fixture
def migrate(write, capsys):
    write("migrating_schema.py", SCHEMA)

    def migrate(*words, schema="Train"):
        status = main(["migrate", "--schema", f"migrating_schema.py:{schema}", *words])
        return status, *capsys.readouterr()

    return migrate


CASES = [
    ("yaml", "# é\noptim:  # a\n  'rate': 1  # b", "# é\noptimizer:  # a\n  'lr': 1  # b"),
    ("yaml", "clip: 1\n# a\nrate: 1  # b\nextra: {}\n", "clip: 1\noptimizer:\n  # a\n  lr: 1  # b\nextra: {}\n"),
    ("yaml", "solver:\n    lr: 1\noptim:\n    decay: 2\n", "optimizer:\n    decay: 2\n    lr: 1\n"),
    ("yaml", "optimizer:\nrate: 1\n", "optimizer:\n  lr: 1\n"),
    ("yaml", "optimizer:\n  clip: 1\n", "optimizer: {}\nclip: 1\n"),
    ("yaml", "rate: ${a} # c\noptimizer: {decay: 1, clip: 2}\n", '# c\noptimizer: {decay: 1, lr: "${a}"}\nclip: 2\n'),
    ("yaml", "fp16: |\n  # text\nclip: 1\n", "clip: 1\n"),
    (
        "yaml",
        "blocks:\n- bias: 1\n  size: 2\n- bias: 1\n- {bias: 1, size: 3}\n",
        "layers:\n- width: 2\n- {}\n- {width: 3}\n",
    ),
    ("yaml", "layers: [&a {size: 1}, *a]\n", "layers: [&a {width: 1}, *a]\n"),
    (
        "json",
        '{\n\t"extra": {"a": "\\ud83d\\ude00"},\n\t"rate": 1,\n\t"optim": {\n\t\t"decay": 2\n\t},\n\t"fp16": true\n}\n',
        '{\n\t"extra": {"a": "\\ud83d\\ude00"},\n\t"optimizer": {\n\t\t"decay": 2,\n\t\t"lr": 1\n\t}\n}\n',
    ),
    ("json", '{"solver":{"lr":1}}', '{"optimizer": {"lr": 1}}'),
    (
        "toml",
        "fp16 = true\n[optim] # a\n# b\nclip = 1 # c\nrate = 2\n[[blocks]]\nsize = 1\n[[blocks]]\nbias = 2\n",
        "# b\nclip = 1 # c\n[optimizer] # a\nlr = 2\n[[layers]]\nwidth = 1\n[[layers]]\n",
    ),
    ("toml", "optim = {clip = 1, decay = 2}\n[solver]\nlr = 3\n", "optimizer = {decay = 2, lr = 3}\nclip = 1\n"),
    ("toml", "rate = 1\nextra.a = 1979-05-27 07:32:00\n", "optimizer.lr = 1\nextra.a = 1979-05-27 07:32:00\n"),
    ("toml", "optimizer.clip = 1\n", "clip = 1\n"),
]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(("suffix", "old", "new"), CASES)
def test_rewrites(write, migrate, suffix, old, new, newline):
    newline = newline if "\n" in old else "\n"
    file = write(f"a.{suffix}", old.replace("\n", newline).encode())
    assert migrate(file, "--write")[::2] == (0, "1 file, 1 changed\n")
    assert Path(file).read_bytes().decode() == new.replace("\n", newline)
    assert migrate(file) == (0, "", "1 file, 0 to change\n")


def test_the_diff_changes_nothing(write, migrate):
    file = write("conf/a.yaml", "clip: 1\nblocks: []\n")
    diff = "--- conf/a.yaml\n+++ conf/a.yaml\n@@ -1,2 +1,2 @@\n clip: 1\n-blocks: []\n+layers: []\n"
    assert migrate("conf") == (1, diff, "1 file, 1 to change\n")
    assert Path(file).read_text() == "clip: 1\nblocks: []\n"


@pytest.mark.parametrize(("encoding", "key"), [("utf-8-sig", "layers"), ("utf-16", "blocks")])
def test_the_encoding_stays(write, migrate, encoding, key):
    migrate(write("a.yaml", "blocks: [] # é\n".encode(encoding)), "--write")
    assert Path("a.yaml").read_bytes() == f"{key}: [] # é\n".encode(encoding)


def test_a_file_that_cannot_be_rewritten_is_left_alone(write, migrate):
    text = "optimizer: &a {rate: 1}\nextra: *a\n"
    status, _, errors = migrate(write("a.yaml", text), write("b.yaml", "blocks: []"), "--write")
    assert (status, Path("a.yaml").read_text(), Path("b.yaml").read_text()) == (1, text, "layers: []")
    assert errors == (
        "error[cannot-migrate]: `rate` cannot be rewritten: that would change the file's settings, perhaps through an "
        "alias\n --> a.yaml:1:16\n1 | optimizer: &a {rate: 1}\n  |                ^^^^\n"
        "help: change it to `lr` yourself, then migrate the file again\n2 files, 1 changed, 1 left alone\n"
    )


def test_a_nested_base_is_read_as_its_section(write, migrate):
    write("conf/part.yaml", "rate: 1\ndecay: 2\n")
    assert "seems to hold only `optimizer`" in migrate("conf", "--write")[2]
    write("conf/run.yaml", "optim: {_base_: part.yaml}\n")
    assert migrate("conf", "--write")[0] == 0
    assert Path("conf/part.yaml").read_text() == "lr: 1\ndecay: 2\n"
    write("conf/part.yaml", "clip: 1\n")
    assert "its new place depends on another file" in migrate("conf")[2]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.yaml", "clip: &a hunter2\nkey: *a\nfp16: hunter2\n"),
        ("a.json", '{"key": "hunter2"}'),
        ("a.toml", 'key = """\nhunter2"""\n'),
    ],
)
def test_secrets_do_not_show(write, migrate, name, text):
    status, out, errors = migrate(write(name, text), "--write", schema="Private")
    assert status == 0 and "token" in out and "hunter2" not in out + errors
    assert "hunter2" in Path(name).read_text()


def test_unusable_files(write, migrate):
    status, _, errors = migrate("none.yaml", write("a.yaml", "a: ["), write("b.json", "[]"), write("c.toml", "a"))
    assert status == 2 and errors.endswith("4 files, 0 to change, 3 left alone\n")
