"""Where commands are found, and what a page leaves to its reader."""

import pytest

RUN = "python t.py --a"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", f"```bash\n{RUN}\n```"),
        ("a.md", f"1. Run:\n\t```\n\t{RUN}\n\t```"),
        ("a.md", f"> ```sh\n> {RUN}\n> ```"),
        ("a.md", f"Run:\n\n    {RUN}\n"),
        ("a.MDX", f"```python\n{RUN}\n```"),
        ("a.md", f"```console\n$ {RUN}\nit's done (1)\n```"),
        ("a.md", f"```console\n(env)[lab]$ {RUN}\n```"),
        ("a.md", f"```sh\nit's not shell\n{RUN}\n```"),
        ("a.rst", f".. code-block:: shell\n   :caption: x\n\n   {RUN}\n"),
        ("a.rst", f"Run::\n\n   {RUN}\n"),
        ("a.py", f'import os\n\n"""\nUsage:\n  {RUN}\n"""'),
        ("a.py", 'def f():\n    """Run:\n\n    python t.py \\\\\n        --a\n    """'),
        ("Makefile", f"all:\n\t@{RUN}\n"),
        ("a.sbatch", f"#SBATCH -N 2\nDATA=<Specify path>\n{RUN}"),
    ],
)
def test_found(read, name, text):
    script = read(text, name)
    [[word]] = [launch.arguments for launch in script.launches]
    assert script.source.line(word.span.line)[word.span.column - 1 :].startswith("--a")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", f"{RUN} is what it was called"),
        ("a.md", f"<!--\n```sh\n{RUN}\n```\n-->"),
        ("a.md", f"```diff\n{RUN}\n```"),
        ("a.md", f"**Before:**\n\n```sh\n{RUN}\n```"),
        ("a.md", f"```sh\n# Old way\n{RUN}\n```"),
        ("a.py", f'TEXT = """\n{RUN}\n"""\nprint(\n    """\n    {RUN}\n    """\n)'),
    ],
)
def test_not_found(launches, name, text):
    assert launches(text, name) == []


def test_a_sentence_that_starts_with_before_hides_nothing(launches):
    assert launches(f"Before you go on, run:\n```sh\n{RUN}\n```", "a.md") == ["t.py --a"]


def test_placeholders(launches):
    page = "```sh\nlab-train --n <it's 1> --d=<a/b>/c [--x [Y]] (--z) ... k=[1,2] {{ name }}\n```"
    assert launches(page, "a.md") == ["lab-train --n ? --d=?/c ? ? ? k=[1,2] ?"]
