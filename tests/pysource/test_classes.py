import pytest

from setpoint.pysource.classes import classes_in
from setpoint.pysource.reading import read_module

SOURCE = '''\
class Train:
    """Not about a field."""

    lr: float = 0.1
    """The step size,
    after warmup.

    Either:
      - small
    """
    bare: int
    steps = total = 5
    "How long."
    "A stray string."
    if FAST:
        fused: bool = True
        """
        Fuse kernels.
        """
    label: str = ""
    f"Not {constant}."
    other.value = 1
    "Not a field."

    class Inner:
        depth: int
        "Of the inner class."

    def method(self):
        local: int = 1
        "Not a field."
'''


def test_strings_under_fields(write):
    cls = classes_in(read_module(write("train.py", SOURCE)))[0]
    lines = {mention.name: mention.lines.start for mention in cls.mentions}
    assert [(name, text, lines[name]) for name, text in cls.attribute_docs.items()] == [
        ("lr", "The step size,\nafter warmup.\n\nEither:\n  - small", 5),
        ("steps", "How long.", 13),
        ("total", "How long.", 13),
        ("fused", "Fuse kernels.", 17),
    ]


@pytest.mark.parametrize(
    ("docstring", "lines"),
    [
        ('"""\\\n    Args:\n        a: One \\\n        line.\n        b: Two.\n    """', [4, 6]),
        ('"""Args:\\n        a: One.\n        b: Two.\n    """', [2, 3]),
        ('("Args:\\n"\n\n"  a: One.\\n"  # b: no\n"  b: Two.")', [4, 5]),
    ],
)
def test_entries_have_the_lines_of_the_file(write, docstring, lines):
    (cls,) = classes_in(read_module(write("train.py", f"class Train:\n    {docstring}\n".encode())))
    assert [mention.lines.start for mention in cls.mentions] == lines


def test_each_class_of_one_name_has_its_own_constructor(write):
    source = "class A:\n def __init__(self, x): ...\nclass A: ...\nclass A:\n def __init__(self, *, y=1): ..."
    classes = classes_in(read_module(write("twice.py", source)))
    assert [cls.parameters and list(cls.parameters) for cls in classes] == [["x"], None, ["y"]]
