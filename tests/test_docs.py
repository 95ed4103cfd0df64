import re
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import get_args

import pytest
import yaml

from setpoint.diagnostics.codes import Code, LintCode

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
TUTORIAL = ROOT / "docs/tutorial.md"


def shell(command, cwd=ROOT):
    path = f"{Path(sys.executable).parent}:/usr/bin:/bin"
    merged = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.run(command, shell=True, cwd=cwd, env={"PATH": path}, **merged).stdout


def test_the_demo_learns():
    output = shell("python examples/train.py examples/conf/run.yaml --optimizer.lr=3e-4")
    losses = [float(loss) for loss in re.findall(r"loss (\S+)", output)]
    assert losses == sorted(losses, reverse=True)
    assert losses[-1] < 0.1 < 1 < losses[0]


def transcripts(page):
    for block in re.findall(r"```console\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL):
        yield from re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE)


def assert_prints(command, output, cwd=ROOT):
    """`...` stands for any text, and the spaces after it for any spaces."""
    pattern = ".*".join(re.escape(part.lstrip(" ")) for part in output.strip().split("..."))
    assert re.fullmatch(pattern, printed := shell(command, cwd).strip(), re.DOTALL), printed


TRANSCRIPTS = [pytest.param(*each, id=each[0][:60]) for page in PAGES if page != TUTORIAL for each in transcripts(page)]


@pytest.mark.parametrize(("command", "output"), TRANSCRIPTS)
def test_the_transcripts_in_the_docs_are_true(command, output):
    assert_prints(command, output)


def test_the_tutorial_from_start_to_end(write, tmp_path):
    for name, text in re.findall(r'```\w+ title="(.*?)"\n(.*?)```', TUTORIAL.read_text(encoding="utf-8"), re.DOTALL):
        write(name, text)
    for command, output in transcripts(TUTORIAL):
        assert_prints(command, output, tmp_path)
    assert (tmp_path / "loss.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_samples_parse(page):
    text = page.read_text(encoding="utf-8")
    for language, sample in re.findall(r"```(yaml|toml)\n(.*?)```", text, re.DOTALL):
        (yaml.compose if language == "yaml" else tomllib.loads)(sample)
    for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", re.sub(r"```.*?```", "", text, flags=re.DOTALL)):
        target = page.parent / name if name else page
        assert target.exists(), name
        headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings]


def test_the_index_has_exactly_the_codes_of_the_source():
    files = [file for file in (ROOT / "src").rglob("*.py") if file.name != "codes.py"]
    source = "".join(file.read_text(encoding="utf-8") for file in files)
    index = (ROOT / "docs/reference/diagnostics.md").read_text(encoding="utf-8")
    listed = set(re.findall(r"^\| `([a-z-]+)` \|", index, re.MULTILINE))
    assert set(get_args(Code)) - set(get_args(LintCode)) == listed
    assert {code for code in get_args(Code) if f'"{code}"' not in source} == set()
