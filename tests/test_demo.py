import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def shell(command):
    path = f"{Path(sys.executable).parent}:/usr/bin:/bin"
    done = subprocess.run(command, shell=True, cwd=ROOT, env={"PATH": path}, capture_output=True, text=True)
    return done.stdout + done.stderr


def test_the_demo_learns():
    output = shell("python examples/train.py examples/conf/run.yaml --optimizer.lr=3e-4")
    losses = [float(loss) for loss in re.findall(r"loss (\S+)", output)]
    assert losses == sorted(losses, reverse=True)
    assert losses[-1] < 0.1 < 1 < losses[0]


TRANSCRIPTS = [
    pytest.param(command, output, id=command[:60])
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for block in re.findall(r"```console\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    for command, output in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE)
]


@pytest.mark.parametrize(("command", "output"), TRANSCRIPTS)
def test_the_transcripts_in_the_docs_are_true(command, output):
    pattern = ".*".join(map(re.escape, output.strip().split("...")))
    assert re.fullmatch(pattern, printed := shell(command).strip(), re.DOTALL), printed
