"""What a check of commands covers, says and keeps secret."""

import os

import pytest

BAD = "python train.py \\\n  --z 1 \\\n  --steps 1"
IGNORE = "# setpoint: ignore"


def test_the_summary(program, write, run):
    write("ui.py", "import click\n@click.command()\ndef main(): ...\nmain()")
    write("keep.py", "import argparse\nargparse.ArgumentParser().parse_known_args()")
    write("run.sh", 'python train.py --steps 1\npython ui.py --a\npython x.py\npython keep.py --a\npython ui.py "$@"')
    write("broken.sh", "if python train.py --z"), write("large.sh", "python train.py --z\n" * 60_000)
    done = run("check", ".")
    assert (done.returncode, done.stderr.splitlines()) == (
        0,
        [
            "checked: 1 command",
            "checked only the known flags: 1 command of a program that may take further flags, such as run.sh:4",
            "checked only that the program is there: 1 command with no known argument, such as run.sh:5",
            "not checked: 1 command of a program that reads its words by hand or with another library, "
            "such as run.sh:2",
            "not checked: 1 command of a program that is not found in the project, such as run.sh:3",
            "not checked: 2 scripts or blocks that cannot be read as shell, such as in broken.sh",
            "3 files, 0 errors, 1 warning",
        ],
    )


def test_a_folder_with_neither_configs_nor_commands(write, run):
    write("README.md", "Hello")
    done = run("check", ".")
    assert (done.returncode, "holds no config file and no command" in done.stderr) == (2, True)


def test_what_is_named(program, write, check, run, tmp_path):
    write("scripts/a.sh", f"\ufeff{BAD}".replace("\n", "\r\n").encode()), write("b.sh", BAD)
    write("tool.py", f'"""\n{BAD}\n"""\ndef f(): ...')
    assert check("scripts") == check("scripts/a.sh") == ["scripts/a.sh:2 unknown-flag"]
    assert check("tool.py") == ["tool.py:3 unknown-flag"]
    assert len(check(tmp_path, cwd=os.sep)) == 3
    assert "there is no file `c.sh`" in run("check", "c.sh").stderr


@pytest.mark.parametrize("name", ["CHANGELOG.md", "docs/migration_guide.md", "tests/fixtures/a.md"])
def test_pages_that_are_not_about_today(program, write, found, name):
    write(name, f"```sh\n{BAD}\n```")
    assert found("python train.py") == []


def test_a_link_to_a_page_is_not_a_second_page(program, write, found):
    os.symlink(write("a.sh", BAD), "b.sh")
    assert found() == ["2 unknown-flag"]


@pytest.mark.parametrize(
    ("name", "text", "is_silenced"),
    [
        ("a.sh", f"{BAD}  {IGNORE}[unknown-flag]", True),
        ("a.sh", f"{IGNORE}\n# it is for the next release\n{BAD}", True),
        ("a.sh", f"A=(\n  --z\n)\npython train.py ${{A[@]}}  {IGNORE}", True),
        ("a.sh", f"{IGNORE}\npython train.py \\ \n  --steps 1", True),
        ("a.md", f"<!-- setpoint: ignore -->\n\n```sh\nls\n{BAD}\n```", True),
        ("a.rst", ".. setpoint: ignore\n\n.. code:: sh\n\n  python train.py --z", True),
        ("a.py", f'"""\n{BAD}  {IGNORE}\n"""', True),
        ("a.sh", f"{BAD}  {IGNORE}[cut-command]", False),
        ("a.sh", f"ls  {IGNORE}\n{BAD}", False),
        ("a.md", f"<!-- setpoint: ignore -->\n```sh\nls\n```\n```sh\n{BAD}\n```", False),
    ],
)
def test_ignore_comments(program, found, name, text, is_silenced):
    assert len(found(text, name)) == (not is_silenced)


@pytest.mark.parametrize("setting", ['exclude = ["old"]', 'ignore = ["unknown-flag"]'])
def test_settings(program, write, found, setting):
    write("old/a.sh", BAD), write("pyproject.toml", f"[tool.setpoint.check]\n{setting}")
    assert found("python train.py --steps x") == ["1 invalid-value"]


def test_the_hook_sees_that_a_renamed_flag_breaks_an_untouched_script(program, write, git, check, tmp_path):
    write("a.sh", BAD)
    git("add", "."), git("commit", "-m", "first"), git("mv", "a.sh", "b.sh")
    write("train.py", (tmp_path / "train.py").read_text().replace("--steps", "--epochs"))
    assert check("--pre-commit", "--against=HEAD") == ["b.sh:3 unknown-flag"]


@pytest.mark.parametrize(
    "script",
    [
        "DB_PASSWORD=hunter2Secret; python train.py --steps $DB_PASSWORD",
        "WANDB_API_KEY=hunter2Secret python train.py --z",
        "python train.py --hf_token hunter2Secret",
        "python own.py --pin hunter2Secret \\ \n  --n 1",
        "python own.py --pin hunter2Secret --z 1",
    ],
)
def test_no_secret_is_shown(program, write, run, script):
    declared = "@dataclass\nclass C:\n    pin: Annotated[str, setpoint.Secret] = ''\n    n: int = 0\nsetpoint.cli(C)"
    write("own.py", f"import setpoint\nfrom dataclasses import dataclass\nfrom typing import Annotated\n{declared}")
    write("run.sh", script)
    done = run("check", ".")
    assert (done.returncode, "hunter2" in done.stdout + done.stderr) == (1, False)
