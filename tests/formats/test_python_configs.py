"""Python configs are evaluated, and never run."""

import pytest
from reports import codes, mistakes

import setpoint

BASE = "model = dict(depth=50, head=dict(classes=80, loss='ce'))\nsteps = [dict(size=1), dict(size=2)]\nroot = 'data/'"


@pytest.mark.parametrize(
    "text",
    [
        "a = [i * 2 for i in range(3) if i]\nb = {k: len(k) for k in ('x', 'yz')}",
        "n = 3\na = f'{n:02d}-{n / 2}' + '%d' % n + '{}'.format(n)",
        "a = dict(x=[1])\na['x'].append(2)\na.update(y=3)\na['z'] = a.pop('y')",
        "a = []\nfor i in range(5):\n    if i == 1:\n        continue\n    a += [i]\ndel i",
        "a, (b, c) = 1, (2, 3)\nd = {**dict(a=a), 'b': [*[b], c]}",
        "a = [isinstance(x, (str, list)) for x in ('x', [1], 2)]\nb = chr(ord('A') + 1) + 'x/'.rstrip('/')",
        "a_sets, b_sets = [1], [2]\nsets = sum((v for k, v in locals().items() if k.endswith('_sets')), [])",
        "_a, b = 1, []\nglobals()['b'].append(2)\nglobals()['c'] = 3\ndel globals()['_a']",
        "if __name__ == '__main__':\n    a = 1\nelse:\n    a = '${not.a.reference}'",
    ],
)
def test_plain_assignments_give_what_python_gives(write, text):
    expected = {"__name__": "config"}
    exec(text, expected)
    assert setpoint.load(dict, write("a.py", text)) == {k: v for k, v in expected.items() if not k.startswith("__")}


@pytest.mark.parametrize(
    ("text", "key", "expected"),
    [
        ("model = dict(head=dict(classes=3))", "model", {"depth": 50, "head": {"classes": 3, "loss": "ce"}}),
        ("model = dict(head=dict(_delete_=True, x=3))", "model", {"depth": 50, "head": {"x": 3}}),
        ("a = {{_base_.model.head}}", "a", {"classes": 80, "loss": "ce"}),
        ("a = _base_.root + 'train'", "a", "data/train"),
        ("_base_.steps[0].size = 9", "steps", [{"size": 9}, {"size": 2}]),
        ("import copy\na = copy.deepcopy(_base_.steps)\na[0]['size'] = 9", "steps", [{"size": 1}, {"size": 2}]),
    ],
)
def test_inheritance(write, text, key, expected):
    write("base.py", BASE)
    assert setpoint.load(dict, write("a.py", f"_base_ = ['base.py']\n{text}"))[key] == expected


def test_changing_a_base_leaves_its_other_users_alone(write, run):
    write("base.py", BASE)
    write("a.py", "_base_ = 'base.py'\n_base_.steps.pop()")
    write("b.py", "_base_ = 'base.py'\nlast = _base_.steps[1]")
    assert run("check", "a.py", "b.py").returncode == 0


def test_read_base_keeps_imports_as_names(write):
    write("base.py", "from torch.optim import SGD\noptimizer = dict(type=SGD, lr=1)")
    text = "from mmengine.config import read_base\nwith read_base():\n    from .base import *\noptimizer.update(lr=2)"
    assert setpoint.load(dict, write("a.py", text)) == {"optimizer": {"type": "torch.optim.SGD", "lr": 2}}


def test_its_own_place(write, tmp_path):
    assert setpoint.load(dict, write("a.py", "import os\na = os.path.dirname(__file__)")) == {"a": str(tmp_path)}


@pytest.mark.parametrize("call", ["os.getenv('LAB_WORD')", "os.environ.get('LAB_WORD')", "os.environ['LAB_WORD']"])
def test_the_environment_is_not_read(write, run, monkeypatch, call):
    monkeypatch.setenv("LAB_WORD", "swordfish")
    write("configs/a.py", f"import os\nconn = {call}")
    shown, checked = run("show", "configs/a.py"), run("check", ".")
    assert "unknown-dialect" in shown.stderr
    assert "not checked: 1 Python config" in checked.stderr
    assert "swordfish" not in shown.stdout + shown.stderr + checked.stdout + checked.stderr


def test_many_uses_of_a_long_prompt_are_within_the_limit(write):
    text = "ask = dict(prompt='why? ' * 2000)\nsets = []\nfor i in range(500):\n    sets.append(dict(ask=ask))"
    assert len(setpoint.load(dict, write("a.py", text))["sets"]) == 500


def test_an_imported_dict_that_stands_twice_is_changed_once(write, run):
    write("base.py", "one = dict(size=1)\nboth = [one, one]")
    text = "with read_base():\n    from .base import both\nboth[0]['size'] = 2"
    assert setpoint.load(dict, write("a.py", text)) == {"both": [{"size": 2}, {"size": 1}]}
    assert run("check", write("b.py", text + "\nassert both[1]['size'] == 1")).returncode == 0


def test_an_override_reaches_what_locals_gave(write, run):
    write("a.py", "a_sets = [1]\nsets = sum([v for k, v in locals().items() if k.endswith('_sets')], [])")
    assert run("show", "a.py", "a_sets=[2]").stdout == "a_sets: [2]\nsets: [2]\n"


def test_each_value_has_its_line(write, run):
    write("base.py", BASE)
    write("a.py", "_base_ = 'base.py'\nmodel = dict(\n    depth=101)")
    lines = run("explain", "a.py", "model.depth").stdout.splitlines()
    assert [line.split()[-1] for line in lines[:2]] == ["101", "a.py:3:11"]
    assert "base.py:1:20" in lines[2]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("a = open('made', 'w')", "unknown-dialect"),
        ("import os\na = os.system('touch made')", "unknown-dialect"),
        ("a = ().__class__", "unknown-dialect"),
        ("def f(): ...", "unknown-dialect"),
        ("while True: ...", "unknown-dialect"),
        ("a = int", "unknown-dialect"),
        ("a = globals()", "unknown-dialect"),
        ("import os\na = int(os.getenv('NOT_SET_ANYWHERE'))", "unknown-dialect"),
        pytest.param("a = {}\nfor i in range(60):\n    a = dict(x=a, y=a)", "limit", marks=pytest.mark.slow),
        ("a = b", "invalid-value"),
        ("a = (", "syntax"),
        ("_base_ = 'a.py'", "cycle"),
        ("_base_ = 'gone.py'", "missing-file"),
        ("a = [0] * 10**9", "limit"),
        ("for i in range(10**9):\n    pass", "limit"),
        pytest.param("a = [1]\nfor i in range(60):\n    a = [a, a]", "limit", marks=pytest.mark.slow),
        ("a = 'x'\nfor i in range(60):\n    a += a", "limit"),
        ("a = []\na.append(a)", "limit"),
    ],
)
def test_refusals(write, tmp_path, text, code):
    assert codes(dict, write("a.py", text)) == [code]
    assert not (tmp_path / "made").exists()


def test_a_dict_over_another_value_needs_delete(write):
    write("base.py", BASE)
    [found] = mistakes(dict, write("a.py", "_base_ = 'base.py'\nroot = dict(a=1)")).diagnostics
    assert found.origin.line == 2
    assert "_delete_=True" in str(found)


def test_python_config_names_its_base_with_a_variable(write):
    """https://github.com/open-mmlab/mmengine/issues/758"""
    write("depth_50.py", "depth = 50")
    write("run.py", 'layers = 50\n_base_ = [f"depth_{layers}.py"]\n')
    with pytest.raises(setpoint.ConfigError, match="`_base_` is read before the rest of the file"):
        setpoint.load(dict, "run.py")
