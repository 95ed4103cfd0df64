"""How a program's parser is found. Each program is also run, so the verdicts are argparse's own."""

import subprocess
import sys
import textwrap

import pytest

NEW = "import argparse, sys\nparser = argparse.ArgumentParser()\n"
ADD_A = 'parser.add_argument("--a")\n'
PARSE = "parser.parse_args()\n"
HELPER = f"def f1(extra=None, lenient=False):\n{textwrap.indent(NEW, '    ')}"
HELPER += "    if extra is not None:\n        parser = extra(parser)\n"
HELPER += "    return parser.parse_known_args() if lenient else parser.parse_args()\n"
MINE = f"def mine(parser):\n    {ADD_A}    return parser\n"

CLOSED = {
    "a helper and a callback": {"t.py": f"from lab import f1\n{MINE}f1(mine)", "lab.py": HELPER},
    "a package's own name": {
        "t.py": f"import lab\n{MINE}if __name__ == '__main__':\n    lab.setup(extra=mine if len('x') else None)",
        "lab/__init__.py": "from .words import f1 as setup",
        "lab/words.py": HELPER,
    },
    "a loop": {
        "t.py": NEW + "for name, kind in {'a': int}.items():\n    parser.add_argument(f'--{name}', type=kind)\n" + PARSE
    },
    "an alias of the method": {"t.py": f"{NEW}add = parser.add_argument_group('g').add_argument\nadd('--a')\n{PARSE}"},
    "classes": {
        "t.py": """
            import argparse
            class Base:
                def __init__(self):
                    self.parser = argparse.ArgumentParser()
                def parse(self):
                    self.add(self.parser)
                    return self.parser.parse_args()
                @staticmethod
                def add(parser): ...
            class Train(Base):
                def __init__(self):
                    super().__init__()
                @staticmethod
                def add(parser):
                    parser.add_argument("--a")
            Train().parse()
        """
    },
    "a subclass": {
        "t.py": "import argparse\nclass P(argparse.ArgumentParser):\n    def __init__(self):\n"
        "        super().__init__()\n        self.add_argument('--a')\nP().parse_args()"
    },
    "a first parser for the config": {
        "t.py": f"{NEW}{ADD_A}_, rest = parser.parse_known_args()\nargparse.ArgumentParser().parse_args(rest)"
    },
    "a first look": {"t.py": f"{NEW}parser.parse_known_args()\n{ADD_A}{PARSE}"},
    "words that are passed on": {
        "t.py": f"{NEW}{ADD_A}def main(words):\n    parser.parse_args(words)\nmain(sys.argv[1:])"
    },
    "a parse at import": {"t.py": "from options import args", "options.py": f"{NEW}{ADD_A}args = {PARSE}"},
    "a second parser": {"t.py": f"{NEW}{ADD_A}def other():\n    argparse.ArgumentParser().parse_args()\n{PARSE}"},
    "a parse of fixed words": {"t.py": f"{NEW}parser.parse_args([])\n{ADD_A}{PARSE}"},
}
ADDS = "parser.add_argument('-' * 2 + 'a')\n"
OPEN = {
    "unknown flags are kept": {"t.py": "from lab import f1\nf1(lenient=True)", "lab.py": HELPER},
    "a computed name": {"t.py": f"{NEW}{ADDS}{PARSE}"},
    "computed further names": {"t.py": f"{NEW}parser.add_argument('--b', *map(str.lower, ['--A']))\n{PARSE}"},
    "a counter": {"t.py": f"{NEW}n = 'b'\nfor _ in range(2):\n    parser.add_argument('--' + n)\n    n = 'a'\n{PARSE}"},
    "a closure": {"t.py": f"{NEW}list(map(lambda n: parser.add_argument('--' + n), 'a'))\n{PARSE}"},
    "a decorator": {
        "t.py": f"{NEW}def flag(f):\n    parser.add_argument('--' + f.__name__)\n@flag\ndef a(): ...\n{PARSE}"
    },
    "another module": {
        "t.py": f"import model\nfrom options import parser\n{PARSE}",
        "options.py": NEW,
        "model.py": f"from options import parser\n{ADD_A}",
    },
    "outside code": {
        "t.py": f"{NEW}import operator\noperator.methodcaller('add_argument', '-' '-A'.lower())(parser)\n{PARSE}"
    },
    "changed words": {"t.py": f"{NEW}del sys.argv[1:]\n{PARSE}"},
    "dispatch by hand": {"t.py": f"{NEW}if sys.argv[1] == 'fit':\n    {PARSE}"},
    "a lenient branch": {"t.py": f"{NEW}if len(sys.argv):\n    parser.parse_known_args()\nelse:\n    {PARSE}"},
}


def status_with(*words):
    return subprocess.run([sys.executable, "-S", "-B", "t.py", *words], capture_output=True).returncode


@pytest.mark.parametrize("files", CLOSED.values(), ids=CLOSED)
def test_a_parser_that_is_known(write, refused, files):
    for name, text in files.items():
        write(name, text)
    assert (status_with("--a", "1"), status_with("--z", "1")) == (0, 2)
    assert refused("--a 1", "--z 1") == ["--z 1"]


@pytest.mark.parametrize("files", OPEN.values(), ids=OPEN)
def test_a_parser_that_is_not(write, refused, files):
    for name, text in files.items():
        write(name, text)
    assert status_with("--a", "1") == 0
    assert refused("--a 1") == []


def test_the_known_flags_of_an_open_parser_are_still_held(write, refused):
    write(
        "t.py", f"{NEW}import engine\nparser.add_argument('--n', type=int)\nparser = engine.add_flags(parser)\n{PARSE}"
    )
    assert refused("--n x", "--z 1") == ["--n x"]


@pytest.mark.parametrize(("plugin", "wrong"), [("", ["--net b"]), ("NETS['b'] = 2", [])])
def test_choices_from_another_file(write, refused, plugin, wrong):
    write("nets.py", "NETS = {'a': 1}"), write("plugin.py", f"from nets import NETS\n{plugin}")
    write("t.py", f"{NEW}from nets import NETS\nparser.add_argument('--net', choices=list(NETS))\n{PARSE}")
    assert refused("--net a", "--net b") == wrong


@pytest.mark.parametrize(
    "source",
    [
        "def f(): f()\nf()",
        "A = B\nB = A\nA()",
        f"x = {list(range(150))}\n" + "".join(f"{' ' * n}for i in x:\n" for n in range(4)) + "     pass",
        f"f'{{0x{'f' * 5000}}}'",
        "x = " + "+".join("1" * 3000),
        "def broken(:",
        "class A:\n    @classmethod\n    def run(cls):\n        cls.seen['a'] = 1\nA.run()",
    ],
    ids=["recursion", "a circle", "loops", "a long number", "a deep tree", "no Python", "a class's attribute"],
)
def test_odd_source_is_not_checked(write, refused, source):
    write("t.py", source)
    assert refused("--a 1") == []


@pytest.mark.parametrize(
    "change", ["more = nets; more.append('b')", "(lambda given: given.append('b'))(nets)", "nets[0] = 'b'"]
)
def test_choices_that_are_changed_first(write, refused, change):
    body = f"nets = ['a']\n    {change}\n    parser.add_argument('--net', choices=nets)\n    {PARSE}"
    write("t.py", f"{NEW}def main():\n    {body}main()")
    assert status_with("--net", "b") == 0
    assert refused("--net b", "--z") == ["--z"]


def test_choices_that_are_changed_later(write, refused):
    write("t.py", f"{NEW}net = parser.add_argument('--net', choices=['a'])\nnet.choices = ['b']\n{PARSE}")
    assert refused("--net b") == []
