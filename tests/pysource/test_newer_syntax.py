import ast

import pytest

from setpoint.pysource.newer_syntax import newer_syntax


def verdict(text):
    try:
        ast.parse(text)
    except SyntaxError as error:
        return newer_syntax(text, error)
    return "parses"


@pytest.mark.parametrize(
    ("text", "version"),
    [
        ("type Shape = tuple[int, ...]", "3.12"),
        ("x = 1\nclass Box[T]: ...", "3.12"),
        ("async def first[T](items): ...", "3.12"),
        ('name = f"{row["name"]}"', "3.12"),
        ("text = f\"{'\\n'.join(rows)}\"", "3.12"),
        ("class Box[T = int]: ...", "3.13"),
        ('query = t"select {name}"', "3.14"),
        ("try: ...\nexcept KeyError, IndexError: ...", "3.14"),
    ],
)
def test_it_is_named_where_this_python_lacks_it(text, version):
    found = verdict(text)
    assert found == "parses" or f"needs Python {version}, which is newer than the running" in found


@pytest.mark.parametrize(
    "text", ["def f(:", "x = = 1", 'print(f"a {x)', "print 'it'", "x = f'{a} b", "type(x) = 1", "x = 'don't'"]
)
def test_a_mistake_is_not_called_new(text):
    assert verdict(text) is None
