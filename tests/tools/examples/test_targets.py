import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from setpoint import ConfigError
from setpoint.tools.examples.model import BlockResult, Omission, Passage
from setpoint.tools.examples.settings import ExampleSettings
from setpoint.tools.examples.targets import collect

DOC = '""">>> 1"""\n'


@pytest.fixture(autouse=True)
def forget_imports(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for name, module in list(sys.modules.items()):
        if type(module) is type(sys) and str(tmp_path) in str([vars(module).get("__spec__")]):
            del sys.modules[name]


def passages(*targets, exclude=(), importing=lambda name: True):
    everything = collect(list(targets), ExampleSettings(exclude=list(exclude)), importing)
    found = [each for each in everything if not isinstance(each, Omission)]
    assert all(isinstance(each, Passage) for each in found), found
    assert len({each.name for each in found}) == len(found)
    return {each.name: each for each in found}


def test_each_kind_of_docstring_is_found_once(write):
    write(
        "kinds.py",
        """
        ">>> 0"
        import functools
        from statistics import mean
        def careless(function):
            return lambda: function()
        @functools.cache
        def cached(): ">>> 1"
        @careless
        def dropped(): ">>> 1"
        def prose(): "No code."
        alias = cached
        def copy(): pass
        copy.__doc__ = cached.__doc__
        class A:
            ">>> 1"
            @property
            def p(self): ">>> 1"
            @functools.cached_property
            def c(self): ">>> 1"
            @functools.singledispatchmethod
            def d(self, x): ">>> 1"
            @staticmethod
            def s(): ">>> 1"
            @classmethod
            def k(cls): ">>> 1"
            class Inner:
                def m(self): ">>> 1"
        class B(A):
            again = A.p
        instance = A()
        __test__ = {"extra": ">>> 2"}
        """,
    )
    lines = {name.removeprefix("kinds."): passage.lines[0] for name, passage in passages("kinds").items()}
    members = {"A": 16, "A.p": 18, "A.c": 20, "A.d": 22, "A.s": 24, "A.k": 26, "A.Inner.m": 28}
    assert lines == {"__doc__": 2, "cached": 8, "dropped": 10, "__test__.extra": 32, **members}


@pytest.mark.parametrize(
    ("literal", "lines"),
    [
        ('"""\\\n>>> a\n>>> b"""', (3, 4)),
        ('""">>> a\\n>>> b\n>>> c \\\nd\n>>> e"""', (2, 2, 3, 5)),
        ('r""">>> a\\n \\\n>>> b"""', (2, 3)),
        ('""">>> a\\\\n\n>>> b\\x0a>>> c"""', (2, 3, 3)),
        ('(">>> é\\n"  # it\'s a comment\n\n">>> b"\n" c\\n"\n">>> d")', (2, 4, 6)),
    ],
)
def test_lines_are_the_files(write, literal, lines):
    write("lined.py", f"def f():\n    {literal}\n".encode())
    assert passages("lined.py")["lined.f"].lines == lines


def test_a_docstring_attached_at_run_time_points_at_its_literal(write):
    write("pkg/__init__.py", "from pkg.ops import f\nfrom pkg import texts")
    write("pkg/ops.py", "def f(): pass")
    write("pkg/texts.py", 'from pkg import f\nf.__doc__ = """Sum.\n{}\n>>> f()\n""".format("a\\nb\\nc")')
    found = passages("pkg.f")["pkg.ops.f"]
    assert (Path(found.path), found.lines) == (Path("pkg/texts.py"), (2, 3, 3, 3, 4, 5))
    assert found.definition == (str(Path("pkg/ops.py")), 1, 1)


def test_an_f_string_is_one_literal(write):
    write("filled.py", 'def f(): pass\nf.__doc__ = f"""Sum.\n\n{f.__name__}\n>>> f()\n"""')
    assert passages("filled")["filled.f"].lines == (2, 3, 4, 5, 6)


def test_inspection_runs_no_code(write):
    write(
        "hostile.py",
        """
        calls = []
        def trap(*arguments):
            calls.append(arguments)
            raise RuntimeError
        class Meta(type):
            __getattr__ = __eq__ = trap
        class Lazy(metaclass=Meta):
            __getattribute__ = __bool__ = __call__ = trap
            __class__ = __doc__ = __dict__ = property(trap)
        lazy = Lazy()
        def f(): ">>> 1"
        """,
    )
    assert list(passages("hostile")) == ["hostile.f"]
    assert sys.modules["hostile"].calls == []


@pytest.mark.parametrize("target", ["pkg", "pkg/", "."])
def test_a_walk_leaves_out_scripts_and_what_is_excluded_or_refused(write, target):
    for name in ("pkg/__init__.py", "pkg/a.py", "pkg/plain/b.py", "pkg/sub/__init__.py"):
        write(name, DOC)
    for name in ("setup.py", "pkg/__main__.py", "pkg/old/__init__.py", "pkg/old/c.py", "pkg/hangs.py"):
        write(name, DOC + "raise SystemExit")
    write("script.py", "raise SystemExit")
    found = passages(target, exclude=["*.old"], importing=lambda name: name != "pkg.hangs")
    assert set(found) == {f"{name}.__doc__" for name in ("pkg", "pkg.a", "pkg.plain.b", "pkg.sub")}


def test_public_exports_from_outside_the_tree_are_kept(write):
    write("pkg/__init__.py")
    write("pkg/_core.py", 'def f(): ">>> 1"\ndef g(): ">>> 2"\ndef _h(): ">>> 3"')
    write("pkg/api/__init__.py", "from pkg._core import f, _h as h\nfrom statistics import mean")
    write("pkg/api/user.py", "from pkg._core import g")
    assert set(passages("pkg.api")) == {"pkg._core.f", "pkg.api.h"}


@pytest.mark.parametrize("target", ["pkg.m.A.f", "pkg.m:A.f", "pkg/m.py:A.f", "pkg.m.B.f"])
def test_a_single_object(write, target):
    write("pkg/__init__.py")
    write("pkg/m.py", 'class A:\n    ">>> 0"\n    def f(self): ">>> 1"\nclass B(A): pass')
    assert list(passages(target)) == ["pkg.m.A.f"]


@pytest.mark.parametrize("statement", ["1 / 0", "raise SystemExit(0)", "def f(:", "import absent_module"])
def test_a_failed_import_is_one_result(write, statement):
    write("pkg/__init__.py", DOC)
    write("pkg/bad/__init__.py", f"\n{statement}")
    write("pkg/bad/inner.py", DOC)
    failed, passage = collect(["pkg"], ExampleSettings(), lambda name: True)
    assert isinstance(failed, BlockResult)
    assert (failed.block.passage.name, failed.block.line, failed.problems[0].code) == ("pkg.bad", 2, "import-failed")
    assert passage.name == "pkg.__doc__"


def test_files_of_one_name_are_both_accounted_for(write):
    write("a/twin.py", DOC + "1 / 0")
    write("b/twin.py", DOC)
    write("a/same/__init__.py", DOC)
    write("b/same/__init__.py", DOC)
    found = list(collect(["."], ExampleSettings(), lambda name: True))
    paths = {Path(each.path).as_posix() for each in found if isinstance(each, Passage)}
    failed = {Path(each.block.passage.path).as_posix() for each in found if isinstance(each, BlockResult)}
    assert (paths, failed) == ({"a/same/__init__.py", "b/twin.py"}, {"a/twin.py", "b/same/__init__.py"})


@pytest.mark.parametrize(
    ("target", "hint"),
    [("pkg.modul", "module"), ("pkg.module:fnuc", "func"), ("guid.md", "guide.md"), ("statistcs", "statistics")],
)
def test_a_missing_target_has_a_hint(write, target, hint):
    write("pkg/__init__.py")
    write("pkg/module.py", "def func(): pass")
    write("guide.md")
    with pytest.raises(ConfigError, match=rf"(?s)missing-target.*did you mean `{hint}`"):
        passages(target)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_pages_as_people_save_them(write, encoding, ending):
    write("a.md", f"é{ending}>>> 1".encode(encoding))
    write("prose.rst", "No code.")
    write("drafts/b.md", ">>> 1")
    assert passages(".", exclude=["drafts"]) == {"a.md": Passage("a.md", "é\n>>> 1", "a.md", (1, 2), "markdown")}


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16", "utf-16-le"])
def test_an_unreadable_page_is_a_failure(write, encoding):
    write("a.md", ">>> 'é'".encode(encoding))
    (failed,) = collect(["a.md"], ExampleSettings(), lambda name: True)
    assert (failed.status, failed.problems[0].code) == ("failed", "bad-encoding")


@pytest.mark.parametrize(
    ("name", "targets"), [("doctest", ["more_itertools", "statistics"]), ("paddle", ["paddle.tensor"])]
)
@pytest.mark.slow
def test_every_name_in_the_corpus_is_collected(corpus, name, targets):
    expected = json.loads((corpus / "examples" / f"{name}.expected.json").read_text())
    if not find_spec(targets[0].partition(".")[0]):
        pytest.skip(f"{targets[0]} is not installed")
    # Paddle is imported in another process, to keep its threads out of this one.
    script = (
        f"from setpoint.tools.examples.targets import *\n"
        f"for p in collect({targets}, ExampleSettings(), bool): print(getattr(p, 'name', ''))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert set(expected) <= set(done.stdout.split())
