"""Which program a command means, and when one that is not there is a mistake."""

import os

import pytest


def page(*lines):
    return "```sh\n" + "\n".join(lines) + "\n```\n"


def test_the_nearest_program_or_any_other_may_be_meant(program, write, found):
    write(
        "vision/train.py", "import argparse\np = argparse.ArgumentParser()\np.add_argument('--epochs')\np.parse_args()"
    )
    text = page("python train.py --epochs 1", "python train.py --steps 1", "python train.py --beams 1")
    assert found(text + page("cd ..", "cd vision", "python train.py --steps 1"), "vision/README.md") == [
        "4 unknown-flag",
        "9 unknown-flag",
    ]


def test_the_projects_own_clone_and_anothers(program, found, tmp_path):
    text = page(f"cd {tmp_path.name}", "python train.py --z") + page("cd scorer") + page("python train.py --z")
    assert found(f"{text}# Next\n{page('python train.py --z')}", "README.md") == ["3 unknown-flag", "13 unknown-flag"]


def test_a_common_name_may_be_the_readers_own_program(program, write, found):
    write("tools/x.txt"), os.rename("train.py", "tools/train.py")
    text = page("python train.py --a 1 --b 2", "python train.py --steps 1 --compile --a 1")
    assert found(text, "docs/a.md") == ["3 unknown-flag"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pyproject.toml", '[project.scripts]\nlab-train = "lab.cli:main"'),
        ("setup.py", "setup(entry_points={'console_scripts': ['lab-train = lab.cli:main']})"),
        ("setup.cfg", "[options.entry_points]\nconsole_scripts =\n  lab-train = lab.cli:main"),
    ],
)
def test_console_scripts_and_modules(write, found, name, text):
    write(name, text), write("src/lab/__init__.py")
    write("src/lab/cli.py", "import argparse\ndef main():\n    argparse.ArgumentParser().parse_args()")
    script = "lab-train --z\npython -m lab.gone\npython -m pip --z\npython -m a-$M.b"
    assert found(script) == ["1 unknown-flag", "2 missing-program"]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("python tools/fit.py", ["1 missing-program"]),
        ("bash tools/go.sh", ["1 missing-program"]),
        ("python train.py --config conf/a.yaml", ["1 missing-config"]),
        ("python tools/never.py", []),
        ("python elsewhere/fit.py", []),
        ("python train.py --config runs/a.yaml", []),
        ("python train.py --config old/a.yaml", []),
        ("cp x conf/a.yaml; python train.py --config conf/a.yaml", []),
        ("F=conf/a.yaml; make > $F; python train.py --config $F", []),
        ("python gen.py --output conf/a.yaml; python train.py --config conf/a.yaml", []),
    ],
)
def test_a_file_that_lies_elsewhere(program, write, found, script, expected):
    write("tools/text/fit.py"), write("tools/text/go.sh"), write("conf/old/a.yaml", "a: 1")
    assert found(script) == expected


@pytest.fixture
def deleted(program, write, git):
    write("old.py"), write("conf/a.yaml", "a: 1"), write("made.yaml", "a: 1"), write("kept.py")
    write(
        "run.sh",
        "python old.py\npython train.py --config conf/a.yaml\npython train.py --config made.yaml\npython kept.py",
    )
    git("add", "."), git("commit", "-m", "first")
    git("rm", "old.py", "conf/a.yaml", "made.yaml"), write(".gitignore", "made.yaml")
    git("add", "."), git("commit", "-m", "second")


def test_git_shows_that_it_was_deleted(deleted, run, git):
    git("tag", "second")
    commit = open(".git/refs/tags/second").read()[:7]  # noqa: SIM115
    assert run("check", ".").stdout == (
        "error[missing-program]: there is no program `old.py`\n"
        " --> run.sh:1:8\n"
        "1 | python old.py\n"
        "  |        ^^^^^^\n"
        f"  commit {commit} has deleted or moved it\n"
        "help: name a file that the project has, or remove the command\n\n"
        "error[missing-config]: there is no config `conf/a.yaml`\n"
        " --> run.sh:2:26\n"
        "2 | python train.py --config conf/a.yaml\n"
        "  |                          ^^^^^^^^^^^\n"
        f"  commit {commit} has deleted or moved it\n"
        "help: name a file that the project has, or remove the command\n\n"
    )


def test_against_a_commit_only_the_new_deletion_counts(deleted, check):
    os.remove("kept.py")
    assert check(".", "--against", "HEAD") == ["run.sh:4 missing-program"]


def test_a_sparse_checkout_lacks_nothing(deleted, git, found):
    git("update-index", "--skip-worktree", "kept.py"), os.remove("kept.py")
    assert found() == ["1 missing-program", "2 missing-config"]


def test_a_page_may_tell_its_reader_to_make_the_file(deleted, found):
    os.remove("run.sh")
    assert found(f"Save it as `old.py`.\n{page('python old.py')}", "README.md") == []


@pytest.mark.parametrize(("prose", "expected"), [("Run:", ["3 missing-program"]), ("In `tools`, run:", [])])
def test_a_page_may_name_the_folder_of_a_program_that_moved(deleted, write, found, prose, expected):
    os.remove("run.sh"), write("tools/old.py")
    assert found(f"{prose}\n{page('python old.py')}", "README.md") == expected
