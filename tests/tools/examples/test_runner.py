"""The command as a whole, with real processes."""

import json
import os
import pty
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest
from long_forms import slow_after
from offline import OFFLINE
from waiting import interruptible

ROOT = Path(__file__).parents[3]
COMMAND = [sys.executable, "-m", "setpoint", "examples"]


def module(**docstrings):
    bodies = {name: textwrap.indent(text, "    ") for name, text in docstrings.items()}
    return "".join(f'def {name}():\n    r"""\n{body}\n    """\n' for name, body in bodies.items()).encode()


@pytest.fixture
def statuses(run, write):
    def statuses(*flags, **docstrings):
        done = run("examples", write("m.py", module(**docstrings)), "--format=json", *flags)
        return {row["name"].removeprefix("m."): row["status"] for row in json.loads(done.stdout)["results"]}

    return statuses


def is_gone(pid):
    for _ in range(500):
        stat = Path(f"/proc/{pid}/stat")
        try:
            state = stat.read_text().split()[2]
        except (FileNotFoundError, ProcessLookupError):
            return True
        if state == "Z":
            return True
        time.sleep(0.01)
    return False


def sleeper(file):
    return (
        ">>> import os, subprocess, time\n>>> child = subprocess.Popen(['sleep', '600'])\n"
        f">>> _ = open('{file}', 'w').write(f'{{os.getpid()}} {{child.pid}} {{os.getppid()}}')\n>>> time.sleep(600)"
    )


CASES = {
    "exit_0": (">>> import os; os._exit(0)", "crashed"),
    "segfault": (">>> import ctypes; ctypes.string_at(0)", "crashed"),
    "endless_print": (">>> while True: print('x' * 100)", "failed"),
    "endless_write": (
        ">>> # doctest: +TIMEOUT(0.3)\n>>> import os\n>>> while True: _ = os.write(1, b'x' * 999)",
        "timeout",
    ),
    "reads_input": (">>> input()", "failed"),
    "only_imports_ran": (">>> import os\n>>> # doctest: +SKIP('slow')\n>>> 1 / 0", "skipped"),
    "more_ran": (">>> x = 1\n>>> # doctest: +SKIP('slow')\n>>> 1 / 0", "passed"),
    "broken_import": (">>> import not_there\n>>> # doctest: +SKIP('slow')\n>>> 1", "failed"),
    "skip_before_output": (">>> print(1)\n>>> # doctest: +SKIP('varies')\n2", "passed"),
    "ignored_with_a_reason": (">>> # xdoctest: +IGNORE_WANT('random')\n>>> 1\n2", "passed"),
    "mistyped": (">>> 1  # doctest: +SKPI\n1", "bad"),
    "needs_module": (">>> # doctest: +REQUIRES(module:not_there)\n>>> 1 / 0", "skipped"),
    "has_module": (">>> # doctest: +REQUIRES(module:json, platform:linux)\n>>> 1 / 0", "failed"),
    "no_exception": (">>> 1\nTraceback (most recent call last):\nValueError: 1", "failed"),
    "other_exception": (">>> 1 / 0\nTraceback (most recent call last):\nValueError: 1", "failed"),
    "output_of_several": (">>> print(1)\n>>> print(2)\n1\n2", "passed"),
    "nothing_printed": (">>> x = 1\n1", "failed"),
    "globals": (">>> exit_0.__name__\n'exit_0'\n>>> _\n'exit_0'", "passed"),
    "script": (
        "```python\nimport dataclasses\n@dataclasses.dataclass\nclass A:\n    x: 'int'\nassert A(1).x == 2\n```",
        "failed",
    ),
    "own_folder": (
        ">>> import os, tempfile\n>>> os.listdir(), os.path.samefile('.', tempfile.gettempdir())\n([], True)",
        "passed",
    ),
    "forks": (
        ">>> import multiprocessing as mp\n>>> with mp.get_context('fork').Pool(1) as p: p.map(abs, [-1])\n[1]",
        "passed",
    ),
    "solo_spawns": (
        ">>> # doctest: +SOLO\n>>> import multiprocessing as mp\n>>> def twice(x): return 2 * x\n"
        ">>> if __name__ == '__main__':\n"
        "...     with mp.get_context('spawn').Pool(1) as p: print(p.map(twice, [2]))\n[4]",
        "passed",
    ),
    "solo_hangs": (">>> # doctest: +SOLO, +TIMEOUT(0.5)\n>>> import time; time.sleep(600)", "timeout"),
}


@pytest.mark.parametrize("start", slow_after(1, ["fork", "spawn"]))
def test_statuses(statuses, start):
    found = statuses(f"--start={start}", **{name: text for name, (text, _) in CASES.items()})
    assert found == {name: status for name, (_, status) in CASES.items()}


def test_the_reports_have_the_real_lines(run, write):
    write("m.py", module(a=">>> x = 0\n>>> [1,\n...  1 / x]", b=">>> 1\n1\n>>> import os; os._exit(3)"))
    done = run("examples", "m", "--jobs=1", "--junit=out.xml")
    assert done.returncode == 1
    assert "it raised ZeroDivisionError: division by zero\n --> m.py:5" in done.stdout
    assert "its process exited with status 3\n  --> m.py:11" in done.stdout
    assert [case.get("name") is not None for case in ElementTree.parse("out.xml").iter("testcase")] == [True, True]
    assert run("examples", "m:a", "--format=github").stdout.startswith("::error file=m.py,line=5,")


def test_a_timeout_kills_the_group(statuses, tmp_path):
    assert statuses("--timeout=1", f=sleeper(tmp_path / "pids")) == {"f": "timeout"}
    assert all(map(is_gone, (tmp_path / "pids").read_text().split()))


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_leaves_nothing(write, tmp_path, signal_number):
    pids, scratch = tmp_path / "pids", tmp_path / "scratch"
    scratch.mkdir()
    command = [*COMMAND, write("m.py", module(f=sleeper(pids)))]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, env=os.environ | {"TMPDIR": str(scratch)}, preexec_fn=interruptible
    ) as process:
        while process.poll() is None and not (pids.exists() and pids.read_text()):
            time.sleep(0.02)
        process.send_signal(signal_number)
        assert process.stderr.read() == b""
    assert all(map(is_gone, pids.read_text().split()))
    assert list(scratch.iterdir()) == []


def test_a_module_that_fails_to_import_is_one_failure(run, write):
    write("p/__init__.py")
    write("p/aborts.py", "import os; os.abort()")
    write("p/fine.py", module(f=">>> 1\n1"))
    write("p/raises.py", "1 / 0")
    rows = json.loads(run("examples", "p", "--format=json").stdout)["results"]
    assert {row["name"]: row["status"] for row in rows} == {
        "p.aborts": "failed",
        "p.fine.f": "passed",
        "p.raises": "failed",
    }


@pytest.mark.slow
def test_each_block_draws_its_own_random_numbers(run, write):
    pytest.importorskip("torch")
    draw = (
        ">>> print(random.random(), numpy.random.rand(), float((torch.rand(300, 300) @ torch.eye(300))[0, 0]))\nwrong"
    )
    write("m.py", b"import random, numpy.random, torch\n" + module(a=draw, b=draw))
    assert run("examples", "m.py", "--update").returncode == 0
    lines = Path("m.py").read_text().splitlines()
    first, second = (lines[index + 1].split() for index, line in enumerate(lines) if ">>>" in line)
    assert [a != b for a, b in zip(first, second, strict=True)] == [True] * 3


def test_settings_lie_over_the_preset_and_add_to_it(statuses, write):
    write(
        "pyproject.toml",
        '[tool.setpoint.examples]\npreset = "numpy"\npreamble = "k = 2"\natol = 0.1\nexclude = ["*.c"]',
    )
    near = ">>> float(np.sqrt(k))\n1.45"
    needs = ">>> # doctest: +REQUIRES(env:GPU)\n>>> 1\n1"
    assert statuses(a=near, b=needs, c=near) == {"a": "passed", "b": "skipped"}
    assert statuses("--atol=0", "--capacities=gpu", a=near, b=needs) == {"a": "failed", "b": "passed"}
    assert statuses("--banned", "sqrt", "too slow", a=near) == {"a": "bad"}


def test_the_doctest_preset_is_strict(statuses):
    assert statuses("--preset=doctest", a=">>> 1", b=">>> [1, 2]\n[1,2]") == {"a": "failed", "b": "failed"}


def test_shards_cover_every_block_once(run, write):
    write("m.py", module(**{f"f{n}": ">>> 1" for n in range(12)}))
    parts = [run("examples", "m", "--list", f"--shard={n}/2").stdout.splitlines() for n in (1, 2)]
    assert all(parts)
    assert sorted(parts[0] + parts[1]) == sorted(run("examples", "m", "--list").stdout.splitlines())


def test_a_changed_body_is_run_again(run, write):
    source = module(a=">>> a()\n1", b=">>> 2\n2").replace(b'"""\ndef b', b'"""\n    return 1\ndef b')
    write("m.py", source)
    subprocess.run(
        "git init -q && git add . && git -c user.name=a -c user.email=a@b.c commit -qm a", shell=True, check=True
    )
    assert run("examples", "m", "--changed=HEAD").returncode == 0
    write("m.py", source.replace(b"return 1", b"return 0"))
    rows = json.loads(run("examples", "m", "--changed=HEAD", "--format=json").stdout)["results"]
    assert [(row["name"], row["status"]) for row in rows] == [("m.a", "failed")]


@pytest.mark.parametrize(
    ("words", "code"),
    [
        ("gone", "missing-target"),
        ("empty.py", "no-examples"),
        ("m --timeout=0", "out-of-range"),
        ("m --preamble=(", "invalid-value"),
    ],
)
def test_unusable_input(run, write, words, code):
    write("empty.py")
    write("m.py", module(f=">>> 1"))
    done = run("examples", *words.split())
    assert (done.returncode, done.stderr.partition(":")[0]) == (2, f"error[{code}]")


def test_a_terminal_gets_a_progress_bar(write):
    ours, theirs = pty.openpty()
    subprocess.run(
        [*COMMAND, write("m.py", module(f=">>> 1"))], stderr=theirs, env=os.environ | {"TERM": "xterm"}, check=True
    )
    assert b"1/1" in os.read(ours, 1 << 16)


@pytest.mark.slow
def test_the_projects_own_docs():
    pytest.importorskip("torch")
    done = subprocess.run([*OFFLINE, *COMMAND, "README.md", "docs"], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_directives_and_main_guards_in_scripts(statuses):
    scripts = {
        "one": "fetch()  # doctest: +SKIP\nassert 0",
        "above": "assert 0\n# doctest: +SKIP\nfetch()",
        "pair": "# doctest: +SKIP\nfetch()\n# doctest: -SKIP\n@repr\ndef f(): ...",
        "next_fence": "# doctest: +SKIP\nfetch()\n```\n```python\nassert 0",
        "sketch": "fetch(<url>)  # doctest: +SKIP",
        "guard": "if __name__ == '__main__':\n    assert 0",
    }
    found = statuses(**{name: f"```python\n{script}\n```" for name, script in scripts.items()})
    assert found == dict.fromkeys(scripts, "failed") | {"pair": "passed", "sketch": "skipped"}


@pytest.mark.parametrize(
    "page",
    ["> ```python\n> assert 1 == {}\n> ```", "> > >>> 1\n> > {}", "````{{note}}\n```python\nassert 1 == {}\n```\n````"],
)
def test_examples_within_other_markup(run, write, page):
    after = "\n\n>>> print('> 1')\n> 1\n"
    assert [run("examples", write("a.md", page.format(n) + after)).returncode for n in (1, 2)] == [0, 1]


def test_every_overload_runs(run, write):
    overload = "@show.register\ndef _(x: {}):\n    '''\n    >>> 1\n    {}\n    '''\n"
    head = "import functools\n@functools.singledispatch\ndef show(x): ...\n"
    done = run("examples", write("m.py", head + overload.format("int", 0) + overload.format("str", 1)), "--format=json")
    assert sorted(row["status"] for row in json.loads(done.stdout)["results"]) == ["failed", "passed"]


@pytest.mark.parametrize(
    "page",
    [
        ">>> int('1')\nTraceback (most recent call last):\nValueError: bad\n",
        ">>> print('noise')\n>>> None\n7\n",
        ">>> print('>>>x')\n1\n",
        "> >>> 1\n> 2\n",
    ],
)
def test_update_refuses_what_would_hide_a_change(run, write, page):
    done = run("examples", write("a.md", page), "--update")
    assert (done.returncode, "cannot-update" in done.stdout, Path("a.md").read_text()) == (1, True, page)


def test_after_an_update_addresses_are_wildcards_and_lines_are_new(run, write):
    done = run("examples", write("m.py", module(a=">>> object()\n1\n2\n3", b=">>> 1 / 0")), "--update")
    assert "<object object at ...>" in Path("m.py").read_text()
    assert "8 |     >>> 1 / 0" in done.stdout


def test_odd_settings(run, write):
    page = write("a.md", ">>> 1\n1\n")
    assert run("examples", page, "--timeout=inf").returncode == 0
    done = run("examples", page, "--rewrites", "a", "\\9")
    assert (done.returncode, "`\\9` cannot replace `a`" in done.stderr) == (2, True)
