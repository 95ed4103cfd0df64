"""Input past each stated limit, under a cap on memory and time; then ten times the usual size, for linear growth."""

import resource
import sys
import tempfile
from pathlib import Path

from _measure import measure
from _workload import write_workload

SECONDS, MEGABYTES = 2, 500  # what a refusal may cost
# The caps lie well above that, so that a miss gets a figure. The child applies them, and reports its own peak: the
# kernel's figure for a child starts from its parent's size.
CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
sys.stderr = sys.stdout
from setpoint.commands.main import main
main()
print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
"""
FORMS = {"yaml": "a: %s", "json": '{"a": %s}', "toml": "a = %s"}
JOB = "from schema import Run\ndef main(cfg: Run): ...\n"
VAULT = """
from dataclasses import dataclass
from typing import Annotated
from setpoint import Secret
@dataclass
class Host:
    token: Annotated[str, Secret]
    ids: set[int]
    port: int
@dataclass
class Vault:
    hosts: dict[str, Host]
"""


def lines(count, line):
    return "".join(line(n) + "\n" for n in range(count))


def doubling(first, step, count=40):
    return f"k0: &a0 {first}\n" + lines(count, lambda n: f"k{n + 1}: &a{n + 1} {step.replace('#', str(n))}")


def chain(count, line):
    return {f"{n}.yaml": line(n + 1) for n in range(count)} | {f"{count}.yaml": "a: 1"}


def refusals():
    """Yield a name, the files, of which the first is the config, and more words for `setpoint show`."""
    yield "file size", {"a.yaml": "a: 1 #".ljust((16 << 20) + 1)}, []
    for suffix, form in FORMS.items():
        yield f"nesting, {suffix}", {f"a.{suffix}": form % ("[" * 1_000_000 + "]" * 1_000_000)}, []
        yield f"values, {suffix}", {f"a.{suffix}": form % f"[{'1,' * 5_000_000}1]"}, []
    yield "keys, yaml", {"a.yaml": lines(1_000_001, "k{}: 1".format)}, []
    yield "keys, toml", {"a.toml": lines(1_000_001, "k{} = 1".format)}, []
    yield "inheritance", chain(60, "_base_: {}.yaml".format), []
    yield "values by bases", chain(48, "_base_: [{0}.yaml, {0}.yaml]".format), []
    yield "values by aliases", {"a.yaml": doubling("[1]", "[*a#, *a#]")}, []
    yield "text by aliases", {"a.yaml": doubling("x" * 10_000, "[*a#, *a#]")}, []
    yield "values by interpolation", {"a.yaml": doubling("[1]", "['${k#}', '${k#}']")}, []
    yield "text by interpolation", {"a.yaml": doubling("x", "${k#}${k#}")}, []
    yield "chain of interpolations", {"a.yaml": lines(60, lambda n: f"k{n}: ${{k{n + 1}}}") + "k60: 1"}, []
    yield "interpolations in a value", {"a.yaml": "a: 1\nb: " + "${a}" * 1_000_000}, []
    yield "length of an expression", {"a.yaml": "a: ${eval:'" + "1+" * 1_000_000 + "1'}"}, []
    yield "size of an integer", {"a.yaml": "a: ${eval:'9**9**9'}"}, []
    yield "steps", {"a.yaml": lines(100, "k{0}: ${{eval:'sum([x + {0} for x in range(20000)])'}}".format)}, []
    yield "diagnostics", {"a.yaml": lines(20_000, "k{}: 1".format)}, ["--schema=schema.py:Run"]
    yield "Hydra, defaults lists", chain(60, "defaults: ['{}', _self_]".format), ["--hydra"]
    yield "Hydra, files by diamonds", chain(40, "defaults: ['{0}@a', '{0}@b', _self_]".format), ["--hydra"]
    many = "defaults:\n" + lines(2001, "- b@k{}".format)
    yield "Hydra, files read", {"a.yaml": many, "b.yaml": "a: 1"}, ["--hydra"]
    yield "Hydra, an override", {"a.yaml": "a: 1"}, ["--hydra", "a=" + "[" * 50_000 + "]" * 50_000]
    yield "Hydra, a long key", {"a.yaml": "a: 1"}, ["--hydra", "a." * 30_000 + "a=1"]


def other_refusals():
    """Yield a name, a whole command, and its files."""
    yield "points of a sweep", sweep(1000, 1000, 1000), {}
    yield "rocPRIM header", ["tuned", "export", "a.hpp"], {"a.hpp": "struct a {};\n" * 200_000}
    yield "Kernel Tuner cache", ["tuned", "export", "a.json"], {"a.json": (512 << 20) + 1}
    yield "output of an example", ["examples", "a.md"], {"a.md": "```pycon\n>>> while True: print('x' * 99)\nx\n```\n"}


def sweep(*sizes):
    axes = (f"--grid=part0.f{5 * n}={','.join(map(str, range(size)))}" for n, size in enumerate(sizes))
    return ["sweep", "job.py:main", "--dry-run", *axes]


def cost(words, files, fields=25):
    """Return the CPU seconds, the peak megabytes, and the output."""
    with tempfile.TemporaryDirectory() as folder:
        write_workload(Path(folder), fields)
        for name, content in (files | {"job.py": JOB}).items():
            with open(Path(folder, name), "w") as file:  # a number is the size of a sparse file
                file.truncate(content) if isinstance(content, int) else file.write(content)
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        try:
            output, _, peak = measure([sys.executable, "-c", CAPPED, *words], folder)[2].rstrip().rpartition("\n")
        except SystemExit:  # a cap ended it
            output, peak = "", "inf"
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, float(peak) / 1024, output


def refuse(name, words, files):
    seconds, megabytes, output = cost(words, files)
    refused = "error[" in output and ("the limit" in output or "error[limit]" in output)
    verdict = "NOT REFUSED" if not refused else "OVER" if seconds > SECONDS or megabytes > MEGABYTES else ""
    print(f"{name:28}{seconds:6.2f} s{megabytes:6.0f} MB  {verdict}".rstrip(), flush=True)
    return not verdict


def grow(name, usual, case, *, fails=False):
    """Start-up would hide the growth, so the cost of a hundredth of the size is taken off."""
    floor, small, large = costs = [cost(*case(size)) for size in (usual // 100, usual, usual * 10)]
    assert all(output and ("error[" in output) == fails for _, _, output in costs), name
    ratio = (large[0] - floor[0]) / max(small[0] - floor[0], 0.001)
    figures = " -> ".join(f"{seconds:.2f} s, {megabytes:.0f} MB" for seconds, megabytes, _ in (small, large))
    print(f"{usual:,} {name}, and ten times that: {figures} ({ratio:.0f}x beyond start-up)", flush=True)


def keys(suffix, line, *words):
    return lambda size: (["show", f"a.{suffix}", *words], {f"a.{suffix}": lines(size, line)})


def broken_references(size):
    return ["check", "a.yaml"], {"a.yaml": lines(size, "key{0}: ${{absent{0}}}".format)}


def long_reference(size):
    return ["show", "a.yaml", "--hydra", "++n.b=1"], {"a.yaml": "n: ${" + "a." * size + "a}"}


def secrets(*words, port="1"):
    """Each secret overrides another, and has a set and a number beside it."""

    def case(size):
        entry = "  k{0}: {{token: tangerine{0}, ids: [1], port: {1}}}".format
        base = "hosts:\n" + lines(size, "  k{0}: {{token: clementine{0}}}".format)
        config = "_base_: b.yaml\nhosts:\n" + lines(size, lambda n: entry(n, port))
        return [*words, "a.yaml", "--schema=vault.py:Vault"], {"a.yaml": config, "b.yaml": base, "vault.py": VAULT}

    return case


if __name__ == "__main__":
    cost(["show", "run.yaml"], {})  # fills the bytecode cache
    print(f"refusals, in CPU time (the target is {SECONDS} s, {MEGABYTES} MB)")
    passed = [refuse(name, ["show", next(iter(files)), *words], files) for name, files, words in refusals()]
    passed += [refuse(*case) for case in other_refusals()]
    grow("YAML keys", 10_000, keys("yaml", "k{0}: {0}".format))
    grow("TOML keys", 10_000, keys("toml", "k{0} = {0}".format))
    grow("interpolations", 5000, keys("yaml", lambda n: f"k{n}: x${{k0}}" if n else "k0: 1"))
    grow("keys with --hydra", 10_000, keys("yaml", "k{0}: {0}".format, "--hydra"))
    grow("broken references", 1000, broken_references, fails=True)
    grow("parts in an overridden reference", 30_000, long_reference)
    grow("secrets, checked beside mistakes", 1000, secrets("check", port="x"), fails=True)
    grow("secrets, shown with origins", 1000, secrets("show", "--origins"))
    grow("secrets, explained", 1000, secrets("explain", "hosts"))
    grow("points of a sweep", 1000, lambda size: (sweep(size), {}))
    raise SystemExit(0 if all(passed) else 1)
