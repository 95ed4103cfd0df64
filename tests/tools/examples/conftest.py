import textwrap

import pytest

from setpoint import check_examples


@pytest.fixture
def documented(write):
    """Write a module with a function for each example, below `head`."""

    def documented(file="m.py", head="", **examples):
        bodies = {name: textwrap.indent(textwrap.dedent(text).strip(), "    ") for name, text in examples.items()}
        functions = (f'def {name}():\n    r"""\n{body}\n    """\n' for name, body in bodies.items())
        return write(file, "\n".join([textwrap.dedent(head), *functions]).encode())

    return documented


@pytest.fixture
def verdicts():
    """Each block's status, or the reason for its skip, by the last part of its name or by its group."""

    def verdicts(*targets, **settings):
        results = check_examples(*targets, **settings)
        keys = (each.block if isinstance(each.block, str) else each.name.rpartition(".")[2] for each in results)
        return {key: each.reason or each.status for key, each in zip(keys, results, strict=True)}

    return verdicts
