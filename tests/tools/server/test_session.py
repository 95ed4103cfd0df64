"""After any changes, a session's findings are those of a fresh `check`, and it works only on what they touch."""

import contextlib
import gc
import io
import itertools
import os
import random
import re
import shutil
from pathlib import Path

import pytest
from checkouts import commit
from edited_project import FILES, Editing
from long_forms import slow_after

from setpoint.commands.main import main
from setpoint.diagnostics.model import ConfigError, render
from setpoint.pysource.modules import Module
from setpoint.tools.project.trials import ConfigLoad
from setpoint.tools.server.answers import Question
from setpoint.tools.server.texts import FileText

LINES = [
    *("_base_: run.yaml", "_base_: large.toml", "_base_: extra.yaml", "defaults: second.yaml", "# @package _global_"),
    *("_base_ = 'often.py'", "def helper(): ...", "extra: ${model.width}", "sequence_lenght: 1", "\t: [", "seed: 2"),
    *("schedule = dict(intervall=2)", "python train.py recipes/first.yaml", "python -m lab.main -cn other +extra=1"),
    *("# setpoint: ignore", "import omegaconf", "hydra: {searchpath: [file://recipes]}", "  - model: extra"),
]
NEW = ["configs/extra.yaml", "lab/conf/model/extra.yaml", "lab/conf/other.yaml", "vision/configs/new.py", "lab/more.py"]


def changed(name, text, chance):
    lines = text.split("\n")
    index = chance.randrange(len(lines))
    words = list(re.finditer(r"[A-Za-z_]{4,}", text))
    match chance.randrange(7):
        case 0:
            return FILES.get(name) or chance.choice(list(FILES.values()))
        case 1:
            return "\n".join(lines[:index] + lines[index + 1 :])
        case 2 | 3:
            return "\n".join([*lines[:index], chance.choice(LINES), *lines[index:]])
    at = chance.choice(words).start() + 2 if words else 0
    return text[:at] + text[at + 1 : at + 2] + text[at : at + 1] + text[at + 2 :]


def fresh_check(unsaved, copy):
    """The text of its findings, in a copy of the folder in which every file is saved."""
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(".", copy)
    for name, text in unsaved.items():
        Path(copy, name).write_text(text)
    with contextlib.chdir(copy), contextlib.redirect_stdout(io.StringIO()) as out:
        main(["check", "."])
    return out.getvalue().rpartition("\n\n")[0]


def take_a_step(session, unsaved, chance):
    name = chance.choice([*(name for name in FILES if name != "pyproject.toml"), *NEW])
    text = changed(name, session.text(name), chance)
    match chance.randrange(10):
        case 0:
            Path(name).write_text(text)
        case 3:  # it is opened before the session has looked at the disk
            Path(name).write_text(text)
            unsaved[name] = text
            session.edit(name, text)
        case 1 if name not in unsaved:
            Path(name).unlink(missing_ok=True)
        case 2 if unsaved:
            name = chance.choice(sorted(unsaved))
            session.edit(name, None)
            del unsaved[name]
        case _:
            Path(name).touch()
            unsaved[name] = text
            session.edit(name, text)
            session.first_look(name)
            session.first_look(chance.choice(list(FILES)))
    if chance.random() < 0.5:
        text = FileText(session.text(name))
        question = Question(session, name, text, text.point(chance.randint(0, len(text.chars))))
        with contextlib.suppress(ConfigError):
            question.hover(), question.definition(), question.completion()
    if chance.random() < 0.5:
        pauses, limit = itertools.count(), chance.randrange(80)
        with session.interruptible(lambda: next(pauses) > limit):
            session.settle()


@pytest.mark.parametrize("seed", slow_after(2, range(40)))
def test_after_any_changes_the_findings_are_those_of_a_fresh_check(editing, seed, tmp_path_factory):
    chance, session, unsaved, seen = random.Random(seed), editing.session, {}, set()
    copy = tmp_path_factory.mktemp("copy") / "project"
    for _ in range(15):
        for _ in range(chance.randint(1, 3)):
            take_a_step(session, unsaved, chance)
        session.look_at_disk()
        shown = render(session.settle())
        assert _findings_in(shown) == _findings_in(fresh_check(unsaved, copy))
        seen.add(shown)
    assert len(seen) > 2


def _findings_in(text):
    """How a file was first reached depends on the order of the work. The editor does not show it."""
    return re.sub(r"(?m)^( *--> \S+) \(.*\)$", r"\1", text).split("\n\n")


def test_the_project_has_no_mistakes_and_every_file_is_checked(editing):
    assert editing.session.settle() == []
    project = editing.session.checker().project
    assert set(project.kinds.values()) == {"native", "hydra", "mmengine", "nemo-rl"}
    assert project.scripts == ["README.md", "train.py", "plain/go.sh", "scripts/all.sh"]


@pytest.mark.parametrize(
    ("name", "loaded"),
    [
        ("configs/small.json", ["configs/small.json"]),
        ("configs/run.yaml", ["configs/large.toml", "configs/run.yaml"]),
        ("vision/configs/deep.py", [f"vision/configs/{name}.py" for name in ("deep", "often", "rarely")]),
        ("lab/conf/model/funnel.yaml", ["lab/conf/config.yaml"]),
        ("README.md", []),
    ],
)
def test_an_edit_loads_only_the_files_that_read_it(editing, monkeypatch, name, loaded):
    editing.session.settle()
    seen, start = [], ConfigLoad.__init__

    def counted(self, loader, request, *more, **options):
        seen.append(request.layers[0])
        start(self, loader, request, *more, **options)

    monkeypatch.setattr(ConfigLoad, "__init__", counted)
    editing.session.edit(name, FILES[name] + "\n")
    editing.session.first_look(name)
    editing.session.settle()
    assert sorted(seen) == loaded


@pytest.mark.parametrize(
    ("name", "old", "new", "marked", "marks"),
    [
        ("train.py", "rate: float", "pace: float", "configs/run.yaml", [("unknown-key", "rate")]),
        ("lab/nets.py", "dropout:", "drop_path:", "lab/conf/model/tower.yaml", [("unknown-key", "dropout")]),
        ("lab/conf/config.yaml", "epochs:", "passes:", "lab/conf/model/funnel.yaml", [("bad-reference", "${epochs}")]),
        ("lab/conf/config.yaml", "epochs:", "passes:", "scripts/all.sh", [("unknown-key", "epochs")]),
        ("recipes/first.yaml", "label:", "labels:", "recipes/second.yaml", [("bad-reference", "${policy.label}")]),
        ("tools/score.py", "--beam-size", "--beam-width", "scripts/all.sh", [("unknown-flag", "--beam-size")]),
    ],
)
def test_an_unsaved_change_marks_the_files_that_depend_on_it(editing, name, old, new, marked, marks):
    assert editing.marks(marked) == []
    editing.session.edit(name, FILES[name].replace(old, new))
    assert editing.marks(marked) == marks
    editing.session.edit(name, None)
    assert editing.marks(marked) == []


@pytest.mark.parametrize(
    ("name", "old", "new", "code"),
    [
        ("configs/run.yaml", "title", "titel", "unknown-key"),
        ("lab/conf/model/funnel.yaml", "width", "widht", "unknown-key"),
        ("recipes/second.yaml", "sequence_length", "sequence_lenght", "unknown-key"),
        ("vision/configs/often.py", "interval", "intervall", "unknown-key"),
        ("scripts/all.sh", "bleu", "blue", "invalid-value"),
        ("train.py", "--steps 5", "--stpes 5", "unknown-key"),
    ],
)
def test_a_first_look_finds_a_slip_without_a_check_of_the_other_files(editing, name, old, new, code):
    editing.session.settle()
    editing.session.edit(name, FILES[name].replace(old, new))
    first = editing.session.first_look(name)
    assert editing.session.findings is None
    assert [found.code for found in first] == [code]
    assert first == editing.session.settle()


@pytest.mark.parametrize("is_checkout", [False, True])
def test_files_that_are_made_changed_and_deleted_outside_are_noticed(editing, write, is_checkout):
    if is_checkout:
        commit()
    editing.session.edit("configs/run.yaml", "_base_: later/new.yaml\n")
    assert editing.marks("configs/run.yaml") == [("missing-file", "later/new.yaml")]
    for text, marks in [("steps: 1\n", []), ("steps: x\n", [("invalid-value", "x")])]:
        write("configs/later/new.yaml", text)
        editing.session.look_at_disk()
        assert (editing.marks("configs/run.yaml"), editing.marks("configs/later/new.yaml")) == ([], marks)
    os.remove("configs/later/new.yaml")
    editing.session.look_at_disk()
    assert editing.marks("configs/run.yaml") == [("missing-file", "later/new.yaml")]


def test_a_file_that_is_opened_right_after_it_changed_on_disk_counts_as_changed(editing, write):
    editing.session.settle()
    text = FILES["train.py"].replace("rate: float", "pace: float")
    editing.session.edit(write("train.py", text), text)
    assert editing.marks("configs/run.yaml") == [("unknown-key", "rate")]


def test_a_first_look_at_a_script_leaves_no_stale_answer(editing):
    editing.session.settle()
    editing.session.edit("plain/conf/run.yaml", FILES["plain/conf/run.yaml"].replace("rounds", "turns"))
    editing.session.first_look("plain/go.sh")
    assert editing.marks("plain/go.sh") == [("unknown-key", "rounds")]


def test_commands_that_share_a_merge_both_depend_on_its_files(write):
    kinds = "".join(
        f"@dataclass\nclass {n.title()}:\n    kind: Literal['{n}'] = '{n}'\n    {n}_x: int = 1\n"
        for n in ("sgd", "adam")
    )
    imports = "from dataclasses import dataclass\nfrom typing import Literal\nimport setpoint\n"
    write("train.py", f"{imports}{kinds}@dataclass\nclass Train:\n    opt: Sgd | Adam\nsetpoint.cli(Train)\n")
    write("run.yaml", "opt: {kind: sgd}\n")
    scripts = [write(name, "python train.py run.yaml --opt.sgd_x 2\n") for name in ("a.sh", "b.sh")]
    editing = Editing()
    assert editing.session.settle() == []
    editing.session.edit("run.yaml", "opt: {kind: adam}\n")
    assert [len(editing.marks(name)) for name in scripts] == [1, 1]


def test_a_link_that_is_pointed_elsewhere_is_noticed(editing, write):
    write("configs/.wrong.yaml", "steps: many\n")
    os.symlink("base.yaml", "configs/link.yaml")
    assert editing.session.settle() == []
    os.remove("configs/link.yaml")
    os.symlink(".wrong.yaml", "configs/link.yaml")
    editing.session.look_at_disk()
    assert editing.marks("configs/link.yaml") == [("invalid-value", "many")]


def test_older_versions_of_the_source_are_let_go(editing):
    for index in range(6):
        editing.session.edit("train.py", f"{FILES['train.py']}# {index}\n")
        editing.hover("configs/run.yaml", "ra|te")
        editing.session.settle()
    gc.collect()
    modules = [each for each in gc.get_objects() if type(each) is Module]
    assert sum("class Train" in each.source.text and each.source.text[-2].isdigit() for each in modules) == 1


def test_a_log_that_a_run_writes_starts_no_work(editing, write):
    editing.session.settle()
    write("outputs/train.log", "step 1\n")
    editing.session.edit("notes.txt", "never saved")
    editing.session.look_at_disk()
    assert editing.session.findings == []


def test_settings_count_once_they_are_saved(editing, write):
    editing.session.edit("configs/run.yaml", "_base_: base.yaml\nstpes: 1\n")
    assert editing.marks("configs/run.yaml") == [("unknown-key", "stpes")]
    for codes, in_config, in_settings in [("unknown-kye", [], ['"unknown-kye"']), ("syntax", ["stpes"], [])]:
        write("pyproject.toml", f'[tool.setpoint.check]\nignore = ["{codes}"]\n')
        editing.session.look_at_disk()
        assert [text for _, text in editing.marks("configs/run.yaml")] == in_config
        assert [text for _, text in editing.marks("pyproject.toml")] == in_settings


def test_a_file_that_was_never_saved_is_checked(editing):
    editing.session.settle()
    editing.session.edit("configs/new.yaml", "_base_: base.yaml\nstpes: 1\n")
    assert editing.marks("configs/new.yaml") == [("unknown-key", "stpes")]
    editing.session.look_at_disk()
    assert editing.session.findings is not None


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("#" * (17 << 20), "limit"),
        ("a: " + "[" * 5000 + "]" * 5000, "limit"),
        ("a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)), "limit"),
        ("a: \ud800\n", "bad-encoding"),
        ("a: \0\n", "bad-encoding"),
        ("_base_: .pipe.yaml\n", "unreadable-file"),
    ],
    ids=["size", "nesting", "aliases", "surrogate", "null", "pipe"],
)
def test_a_text_that_cannot_be_read_is_one_finding(editing, text, code):
    os.mkfifo("configs/.pipe.yaml")
    editing.session.edit("configs/alone.yaml", text)
    assert [found.code for found in editing.session.first_look("configs/alone.yaml")] == [code]
    assert [found.code for found in editing.session.settle()] == [code]


def test_a_script_past_its_limit_is_one_finding(editing):
    editing.session.edit("scripts/all.sh", "python train.py --stpes 1\n" * 50_000)
    assert editing.marks("scripts/all.sh") == [("limit", "python train.py --stpes 1")]


def test_an_empty_folder_has_no_findings_until_it_has_a_config(write):
    editing = Editing()
    assert editing.session.settle() == []
    write("run.yaml", "a: [\n")
    editing.session.look_at_disk()
    assert [found.code for found in editing.session.settle()] == ["syntax"]
