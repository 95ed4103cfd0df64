"""Fuzz one of our parsers: `python fuzz/run.py TARGET [libFuzzer flags]`, such as `-max_total_time=600`.

Needs `pip install atheris`. The corpus and the findings are kept in `fuzz/TARGET` under the temporary folder.
Each distinct failure is written to `findings` there, with its shortest input, and the run goes on.
"""

import enum
import importlib
import os
import pkgutil
import re
import signal
import sys
import tempfile
import traceback
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from textwrap import indent
from typing import Annotated, Any, Literal, NoReturn

import atheris  # type: ignore[import-not-found, import-untyped, unused-ignore]

with atheris.instrument_imports(include=["setpoint"]):
    import setpoint

    # Modules that load on first use would otherwise give no coverage.
    for module in pkgutil.walk_packages(setpoint.__path__, "setpoint."):
        if module.name.split(".")[1] in ("api", "argv", "diagnostics", "dialects", "engine", "formats", "tuned"):
            importlib.import_module(module.name)
    from setpoint import ConfigError, Resolved, Secret, tuned
    from setpoint.formats.evaluator import EvaluationError, Evaluator
    from setpoint.pysource.syntax import parse_source
    from setpoint.tools.examples import arrows, blocks, comparison
    from setpoint.tools.examples.model import Passage
    from setpoint.tools.examples.settings import ExampleSettings
    from setpoint.tools.lint.settings import LintSettings
    from setpoint.tools.lint.source_files import lint_files

HANG_SECONDS = 5  # of processor time, so that a busy machine reports no hang
_CHOICES = (*range(16), 16, 32, 40, 65, 73, 81)  # the first byte of each seed
_LEAVES_FOLDER = re.compile(r"(?<![A-Za-z0-9])/|/(?![A-Za-z0-9])")


@dataclass
class Adam:
    kind: Literal["adam"] = "adam"
    lr: float = 1e-3
    betas: tuple[float, float] = (0.9, 0.99)


@dataclass
class Sgd:
    kind: Literal["sgd"] = "sgd"
    lr: float = 0.1


class Mode(enum.Enum):
    FAST = 1
    SLOW = 2


@dataclass
class Rich:
    """Has no `Target` field, and nothing here calls `build`, so no input can name code to import."""

    n: int = 1
    on: bool = False
    name: str | None = None
    mode: Mode = Mode.FAST
    opt: Adam | Sgd = field(default_factory=Adam)
    late: Sgd | None = None
    stages: list[Sgd] = field(default_factory=lambda: [Sgd()])
    sizes: list[int] = field(default_factory=lambda: [1, 2])
    tags: set[str] = field(default_factory=set)
    table: dict[int, list[float]] = field(default_factory=dict)
    either: int | list[str] | dict[str, bool] = 0
    extra: Any = None
    out: Path = Path("out")
    day: date = date(2020, 1, 1)
    wait: timedelta = timedelta(1)
    cost: Decimal = Decimal(1)
    pattern: re.Pattern[str] | None = None


@dataclass
class Guarded(Rich):
    token: Annotated[str, Secret()] = "hidden"


FILES = {
    "base.yaml": "n: 2\nname: run\nsizes: [1, 2]\nopt: {kind: adam, lr: 0.1}\nextra: {a: [1, {b: 2}], c: '${n}'}\n",
    "conf/config.yaml": "defaults: [{opt: adam}, {optional late: null}, _self_]\nn: 2\nextra: {a: [1, {b: 2}]}\n",
    "conf/opt/adam.yaml": "kind: adam\nlr: 0.1\n",
    "conf/opt/sgd.yaml": "kind: sgd\nlr: ${n}\n",
    "conf/late/sgd.yaml": "lr: ???\n",
    "conf/exp/one.yaml": "# @package _global_\ndefaults: [{override /opt: sgd}]\nsizes: [3]\n",
    "conf/exp/sub/two.yaml": "defaults: [{/opt@inner: adam}]\n",
}
TYPES = """#define LIMIT std::numeric_limits<unsigned int>::max()
constexpr unsigned int wave = 64;
enum class target_arch : unsigned int { invalid = 0, gfx90a = 910, gfx942, unknown = 99 };
enum class gpu { generic, mi210 };
enum class method { slow, fast, usual = fast };
template<unsigned int B, unsigned int I = std::max(4u, B / 64), method M = method::usual> struct tile {};
template<unsigned int B> using single = tile<B, 1>;
struct launch { unsigned int block = 64; unsigned int limit = 1 << 10; };
struct params { launch kernel{}; unsigned int bits; method how = method::usual; };"""
SPECIALIZATION = """template<unsigned int arch, class K, class V, class enable = void> struct pick : formula<K> {};
template<class K, class V>
struct pick<static_cast<unsigned int>(target_arch::gfx90a), K, V, std::enable_if_t<(%s)>> : %s {};
%s"""
PICKER = """
template<class Target, class K, class V> constexpr auto a_config_picker()
 -> std::enable_if_t<std::is_same<Target, MI210>::value, params> {
// CONFIG: {'K': 'int', 'block': 256}
if constexpr(%s) { return %s; }
%s
return params_base<K, V>(); }
template<class Target, class K, class V> constexpr auto a_config_picker()
 -> std::enable_if_t<std::is_same<Target, OTHER>::value, params> { return a_config_picker<MI210, K, V>(); }
using a_targets = comp_targets<MI210, OTHER>;
""".replace("MI210", "comp_target<gen::cdna2, target_arch::gfx90a, gpu::mi210, rep::amdgcn>").replace(
    "OTHER", "comp_target<gen::unknown, target_arch::unknown, gpu::generic, rep::amdgcn>"
)


def _load(schema: Any, words: list[str], *, hydra: bool) -> None:
    if any(_LEAVES_FOLDER.search(word) for word in words):
        return
    file = "conf/config.yaml" if hydra else "base.yaml"
    resolved: Any = setpoint.load(Resolved[schema], file, overrides=words, hydra=hydra)
    for warning in resolved.warnings:
        str(warning)
    setpoint.dump(resolved)


def overrides(choice: int, text: str) -> None:
    _load((Rich, dict, Guarded, dict)[choice >> 1 & 3], text.split("\n"), hydra=bool(choice & 1))


def interpolation(choice: int, text: str) -> None:
    keys = ("name", "extra", "sizes", "opt") if choice & 4 else ("extra.c", "n", "extra.a.0", "opt.lr")
    words = [f"{'++' * (choice & 1)}{key}={value}" for key, value in zip(keys, text.split("\n"), strict=False)]
    _load(dict if choice & 2 else Rich, words, hydra=bool(choice & 1))


def arithmetic(choice: int, text: str) -> None:
    try:
        repr(Evaluator().evaluate(text))
    except EvaluationError as error:
        str(error)


def python_configs(choice: int, text: str) -> None:
    if "import" in text or "_base_ =" in text:  # either could name any file
        return
    Path("base.py").write_text("m = dict(a=1, b=dict(c=[1, (2, 3)]))\ns = [dict(x='y')]")
    Path("a.py").write_bytes(("_base_ = 'base.py'\n" * (choice & 1) + text).encode(errors="surrogateescape"))
    setpoint.dump(setpoint.load(Resolved[dict], "a.py"))


def _tree(source: str) -> Any:
    try:
        return parse_source(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def docstrings(choice: int, text: str) -> None:
    """The text is a class's body."""
    Path("a.py").write_bytes(f"import torch\nclass AConfig:\n{indent(text, ' ')}".encode(errors="surrogateescape"))
    for finding in lint_files(["a.py"], LintSettings(strict=bool(choice & 1), constructors=True)):
        str(finding)


def examples(choice: int, text: str) -> None:
    """Parses and compares. No example is ever run."""
    settings = ExampleSettings(
        compare="exact" if choice & 1 else "values" if choice & 32 else "tokens",
        collect="sphinx" if choice & 64 else "all",
        flags=["NUMBER"] if choice & 128 else [],
        unit="code-block" if choice & 2 else "passage",
        scripts=not choice & 4,
    )
    page, _, got = text.partition("\f")
    markups: tuple[Literal["docstring", "markdown", "rst"], ...] = ("docstring", "markdown", "rst", "docstring")
    passage = Passage("page", page, "page", tuple(range(1, page.count("\n") + 2)), markups[choice >> 3 & 3])
    for block in blocks.parse(passage, settings):
        for statement in block.statements:
            if tree := _tree(statement.source):
                arrows.arrows(statement.source, tree)
            want, flags = statement.want or "", statement.flags
            if not comparison.matches(want, got, flags, settings):
                comparison.difference(want, got, flags, settings)
            if expected := comparison.expected_exception(want):
                comparison.exception_matches(expected, ValueError(got), flags, settings)


def headers(choice: int, text: str) -> None:
    if "include" in text:
        return
    condition, value, after, before = [*text.split("\n", 3), "", "", ""][:4]
    frame, usual = (PICKER, "params{{256, 4}, 1}") if choice & 1 else (SPECIALIZATION, "tile<1>")
    header = f"{before}\n{TYPES}\n{frame % (condition, value or usual, after)}"
    Path("a.hpp").write_bytes(header.encode(errors="surrogateescape"))
    table = tuned.read("a.hpp")
    for diagnostic in table.diagnostics:
        str(diagnostic)
    table.lookup("gfx942" if choice & 2 else "gfx90a", K="float" if choice & 4 else "int", V="int8")


_KEYS = "n on name mode opt late stages sizes tags table either extra out day wait cost pattern token kind lr betas "
_VALUES = "null true ??? .inf nan 1e999 0x1f 1_0 -1 [] {} [0] .0 .-1 ${ ${n} \\ \u00b2 \u0661 adam sgd base.yaml "
# For each target: its function, its seeds, and the words of its dictionary.
TARGETS: dict[str, tuple[Callable[[int, str], None], list[str], str]] = {
    "overrides": (
        overrides,
        [
            "--n\n3\n--no-on\nopt.betas=0.1,0.2\nsizes[0]=4\n~name",
            "opt=sgd\nstages.0.lr=1\nstages=[{lr: 1}]\ntable={1: [2.5]}\n+extra.x='a b'",
            '+exp=one\n+exp/sub@a.b=two\n++extra.a={k:[1,"x"]}\n~opt=adam\n+late=[sgd]',
            "day=2021-02-03\nwait=1h30m\ncost=1.5\npattern=a+\ntags=a,b\nmode=slow\neither={a: yes}\nout=a",
        ],
        _KEYS + _VALUES + "-- --no- ++ += ~ @ _global_ _here_ _self_ _base_ defaults hydra. exp one -cn --config",
    ),
    "interpolation": (
        interpolation,
        [
            "${n}_${opt.lr}\n${..n}\n${extra.a[1].b}\n${sizes.${n}}",
            "${eval:'${n} * 2'}\n${oc.env:UNSET,${env:UNSET,3}}\n\\${n}",
            "${oc.select:extra.x,[1,{a:b}]}\n${oc.decode:'[1, ${n}]'}\n${oc.dict.keys:opt}\n${now:%Y}${hydra:job.name}",
        ],
        _KEYS + _VALUES + "${. ${eval: ${env: ${oc.select: ${oc.decode: ${oc.dict.values: ${now: ${hydra: run.dir",
    ),
    "arithmetic": (
        arithmetic,
        [
            "max(1, 2.5) ** -3 // 7 % 2 << 1",
            "[x * y for x, y in [(1, 2)] if x in range(9)[::2]][0:1] * 3",
            "round(sum(i for i in range(4)), ndigits=-1) if 'a' < 'b' else int('7', 8) + len('%d' % 1)",
        ],
        "min( max( int( float( abs( sum( round( len( range( key= default= start= ** // << >> 1e308 'nan' 'inf' 10**99 "
        "None True not for in if else and or is lambda [::-1] [] () b'' 1j ...",
    ),
    "python_configs": (
        python_configs,
        [
            "m = dict(b=dict(_delete_=True, d={{_base_.m.a}}))\n_base_.s[0].x = f'{1:>3}' + '%s' % 2",
            "a = [i for i in range(3)]\nfor i, j in zip(a, a):\n    if i: a[j] += 1\ndel a[0]\na.extend([*a])",
            "d = {k: 1 for k in 'ab'}\nd.update(**d)\nx, y = d.items()\nz = '-'.join(d).split('-')",
        ],
        "dict( _base_. _delete_ .update( .merge( .pop( .copy() .format( .sort() sorted( enumerate( del += ** [::-1]",
    ),
    "examples": (
        examples,
        [
            "Text.\n\n    >>> f('''a\n    ... ''')  # doctest: +SKIP, -ELLIPSIS\n    [1.0, ..., 2j]\n\f[1., 3, 2j]\n",
            "```python\n# doctest: +TIMEOUT(3)\nx = 1\n>>> x # xdoctest: +REQUIRES(env:A)\n<BLANKLINE>\n1\n```\f\n2",
            ".. code-block:: python\n   :name: a\n\n   >>> f()\n   Traceback (most recent call last):\n   a.E: x\fx",
            ".. testsetup:: *\n\n  x\n.. testcode:: a\n  :skipif: y\n\n  f\n.. testoutput:: a\n  :options: +SKIP",
            "```{eval-rst}\n>>> a\nF(x=array([1.5, --]), y='a b')\n```\n:::{doctest}\n---\na: b\n---\n:::\f(1.5, 2j)",
            '```python\nfor x in y:\n    print(x)  #> 1\n#> 2\nprint(x)\n"""\na\n"""\n```',
        ],
        ">>> ... ``` ~~~ :: {code-block} {doctest} testcode:: testoutput:: pycon +SOLO +TIMEOUT( +REQUIRES( module: "
        "+IGNORE_EXCEPTION_DETAIL +NORMALIZE_WHITESPACE +IGNORE_WANT #random <!-- --> nan inf 1e999 \u00b2 \u2028",
    ),
    "docstrings": (
        docstrings,
        [
            '"""Args:\n a ({1, "b"}): One of `1` or `b`. Defaults to torch.half.\n"""\na: Literal[1] = torch.int8  # c',
            '# A\n# b\nx: int = f(  # c\n)\ndef __init__(self, a=[1]):\n """:param a: Default: 1.\n >>> a\n"""',
        ],
        "Args: Attributes: Literal[ Optional[ None Defaults `torch. __new__ **kwargs #: TODO type: ---- f' or |",
    ),
    "headers": (
        headers,
        [
            "sizeof(K) <= 4 && !std::is_same<V, rocprim::empty_type>::value",
            "bool(rocprim::is_floating_point<K>::value) || (sizeof(V) > 1)\ntile<wave * 2, LIMIT, method::slow>",
            "true\nparams{{1 << 2, 7 % 3}, sizeof(int) ? 1 : -2, method::fast}\nif constexpr(false) { return {}; }",
            "4 == sizeof(K)\nsingle<X>\ntemplate<> struct pick<910, int, char> : tile<2> {};\n#define X 0x1u",
        ],
        "sizeof( std::is_same< >::value std::min( std::max( static_cast<int>( unsigned long float K V && || == <= << "
        "true 0 08 1.5f 1'0 'a' ull tile< single< params{ launch{ .bits= method:: target_arch:: LIMIT wave #if #endif "
        "#define template< typename... struct using enum constexpr return else /* */ a_config_picker< comp_target<",
    ),
}


class _Hang(BaseException):
    pass


def _interrupt(*_: object) -> NoReturn:
    raise _Hang


def _record(error: BaseException, data: bytes, folder: Path) -> None:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if f"setpoint{os.sep}" in frame.filename]
    where = f"{Path(frames[-1].filename).stem}-{frames[-1].name}" if frames else "output"
    file = folder / f"{type(error).__name__}-{where}"
    if not file.exists() or len(data) < file.stat().st_size:
        file.write_bytes(data)
        report = f"{data!r}\n{''.join(traceback.format_exception(error, limit=-8))}"
        Path(f"{file}.txt").write_text(report, "utf-8", "backslashreplace")


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1] not in TARGETS:
        sys.exit(f"usage: run.py {{{','.join(TARGETS)}}} [libFuzzer flags]")
    target, seeds, words = TARGETS[sys.argv[1]]
    home = Path(tempfile.gettempdir(), "fuzz", sys.argv[1])
    files = {f"work/{name}": text for name, text in FILES.items()}
    files |= {f"corpus/{at}-{choice}": chr(choice) + seed for at, seed in enumerate(seeds) for choice in _CHOICES}
    files["words"] = "".join(
        '"' + "".join(f"\\x{byte:02x}" for byte in word.encode()) + '"\n' for word in words.split()
    )
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text, "utf-8")
    (home / "findings").mkdir(exist_ok=True)
    os.chdir(home / "work")
    os.environ.clear()  # `${env:...}` must not copy a real value into a finding
    warnings.simplefilter("error")
    warnings.filterwarnings("ignore", r"warning\[")  # our own diagnostics
    signal.signal(signal.SIGVTALRM, _interrupt)

    def one(data: bytes) -> None:
        signal.setitimer(signal.ITIMER_VIRTUAL, HANG_SECONDS)
        try:
            try:
                target(data[0] if data else 0, data[1:].decode(errors="surrogateescape"))
            except ConfigError as error:
                str(error).encode()
        except (Exception, _Hang) as error:
            _record(error, data, home / "findings")
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)

    flags = [f"-dict={home / 'words'}", f"-artifact_prefix={home / 'findings'}/", "-max_len=600", "-timeout=120"]
    atheris.Setup([sys.argv[0], *flags, *sys.argv[2:], str(home / "corpus")], one)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
