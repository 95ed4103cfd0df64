import textwrap

import pytest

from setpoint.diagnostics.spans import Source
from setpoint.tools.shell.scripts import Script
from setpoint.tools.shell.snippets import SnippetFinder, kind_of
from setpoint.tools.shell.text import OPEN


@pytest.fixture(scope="session")
def read():
    """A file of a project that has the console script `lab-train`."""
    finder = SnippetFinder(["lab-train"])

    def read(text, name="run.sh"):
        return Script(Source(name, text=textwrap.dedent(text)), kind_of(name), finder, ["lab-train"])

    return read


@pytest.fixture(scope="session")
def launches(read):
    """Each as one line, with `?` for what is open."""

    def launches(text, name="run.sh"):
        lines = ([each.program, *each.arguments] for each in read(text, name).launches)
        return [" ".join(word.text for word in words).replace(OPEN, "?") for words in lines]

    return launches
