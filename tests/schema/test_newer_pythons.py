"""Schemas that Python 3.11 cannot compile or import, and that are therefore kept as text."""

import importlib.util
import sys
import textwrap
from pathlib import Path

import pytest
from reports import codes, report

import setpoint

IMPORTS = """
from dataclasses import InitVar, dataclass, field
from typing import *

import attrs
import pydantic

from setpoint import Secret, Target

if TYPE_CHECKING:
    import torch
    from torch import Tensor
"""


def since(minor):
    return pytest.mark.skipif(sys.version_info < (3, minor), reason=f"optional: needs Python 3.{minor}")


@pytest.fixture
def define(write, monkeypatch):
    def define(text):
        path = Path(write("newer.py", IMPORTS + textwrap.dedent(text))).resolve()
        spec = importlib.util.spec_from_file_location("newer", path)
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, "newer", module)
        spec.loader.exec_module(module)
        return module

    return define


def load(schema, *overrides):
    return setpoint.load(schema, overrides=overrides)


@since(12)
def test_type_statements_and_type_parameters(define):
    module = define("""
        type Rate = float
        type Pair[T] = tuple[T, T]
        type Tree = int | list[Tree]

        @dataclass
        class Box[T]:
            item: T

        @dataclass
        class Train[N: int](Box[Rate]):
            pair: Pair[str]
            tree: Tree
            box: Box["Path"]
            count: N

        from pathlib import Path
    """)
    cfg = load(module.Train, "item=1", "pair=[1, 2]", "tree=[1, [2]]", "box.item=a", "count=3")
    assert repr(cfg) == repr(module.Train(1.0, ("1", "2"), [1, [2]], module.Box(Path("a")), 3))


@since(12)
def test_an_undefined_name_in_an_alias_or_a_bound_spoils_only_its_field(define):
    module = define("""
        type Weights = Tensor

        @dataclass
        class Train[T: Tensor]:
            weights: Weights = None
            bias: T = None
            lr: float = 0.1
    """)
    assert load(module.Train, "lr=1").lr == 1.0
    assert "is not defined" in report(module.Train, overrides=["weights=1"])
    assert "is not defined" in report(module.Train, overrides=["bias=1"])


@since(13)
def test_a_type_parameter_has_its_default(define):
    module = define("""
        @dataclass
        class Box[T = str, U = list[T]]:
            item: T
            more: U
    """)
    assert load(module.Box, "item=1", "more=[2]") == module.Box("1", ["2"])
    assert load(module.Box[int], "item=1", "more=[2]") == module.Box(1, [2])


FIELDS = ["inner: Inner", "many: Inner | list[int]", "weights: Tensor | None", "kind: torch.dtype | str", "lr: float"]
BODY = "".join(f"\n    {line}" for line in FIELDS)
KINDS = {
    "dataclass": f"@dataclass\nclass Train:{BODY}",
    "attrs": f"@attrs.define\nclass Train:{BODY}",
    "TypedDict": f"class Train(TypedDict):{BODY}",
    "inherited": f"class Base(TypedDict):{BODY}\nclass Train(Base): ...",
    "function": f"def Train({', '.join(FIELDS)}) -> Tensor: return locals()",
    "entry": f"@dataclass\nclass Schema:{BODY}\ndef Train(cfg: Schema) -> Tensor: return cfg",
}
INNER = "\n@dataclass\nclass Inner:\n    size: int = 1\n"
GIVEN = ["inner.size=2", "many=[3]", "weights=null", "kind=half", "lr=1"]


@since(14)
@pytest.mark.parametrize("local", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_lazy_annotations_with_later_and_undefined_names(define, kind, local):
    text = KINDS[kind] + INNER
    if local:
        text = f"def make():\n{textwrap.indent(text, '    ')}    return Train, Inner\nTrain, Made = make()"
    module = define(text if local else f"{text}Made = Inner")
    cfg = load(module.Train, *GIVEN)
    values = [cfg[name] if isinstance(cfg, dict) else getattr(cfg, name) for name in ("inner", "many", "kind", "lr")]
    assert repr(values) == repr([module.Made(2), [3], "half", 1.0])
    assert "Tensor" in report(module.Train, overrides=[*GIVEN, "weights=1"])
    assert "annotationlib" not in setpoint.template(module.Train)


@since(14)
def test_lazy_annotations_of_targets_and_named_tuples(define):
    module = define("""
        class Model:
            def __init__(self, width: int, weights: Tensor | None = None):
                self.width = width

        class Span(NamedTuple):
            low: float
            high: Tensor | float

        @dataclass
        class Train:
            model: Target[Model] = Target(Model, width=1)
            span: Span = Span(0, 1)
    """)
    cfg = load(module.Train, "model.width=4", "span=[1, 2]")
    assert (cfg.model.build().width, repr(cfg.span)) == (4, "Span(low=1.0, high=2.0)")


@since(14)
def test_markers_and_choices_that_are_defined_later(define):
    module = define("""
        @dataclass
        class Train:
            steps: Annotated[int, POSITIVE] = 1
            mode: Literal[Mode.FAST, "off"] = "off"
            seed: InitVar[Seed] = 0

        import enum
        from annotated_types import Gt

        POSITIVE, Seed, Mode = Gt(0), int, enum.Enum("Mode", ["FAST"])
    """)
    assert load(module.Train, "mode=FAST", "seed=1").mode is module.Mode.FAST
    assert len(codes(module.Train, overrides=["steps=0", "seed=x"])) == 2


@since(14)
def test_a_pydantic_model_with_a_later_name(define):
    module = define("class Train(pydantic.BaseModel):\n    inner: Inner | None = None" + INNER)
    assert load(module.Train, "inner.size=2").inner == module.Inner(2)


@since(14)
def test_check_docs_with_lazy_annotations(define):
    module = define('''
        @dataclass
        class Train:
            """Train.

            Attributes:
                weights: The start.
                inner: The rest.
            """

            weights: Tensor
            inner: Inner | None

        @dataclass
        class Inner:
            size: int = 1
    ''')
    with pytest.raises(setpoint.ConfigError, match="size"):
        setpoint.check_docs(module.Train)


@since(14)
def test_the_flags_of_joined_dataclasses_go_by_lazy_annotations(define):
    module = define("""
        @dataclass
        class Model:
            amp: bool = False
            weights: Tensor = None

        @dataclass
        class Data:
            name: str = ""
    """)
    model, data = setpoint.cli((module.Model, module.Data), ["--amp", "t", "--name", "a"])
    assert (model.amp, data.name) == (True, "a")


@since(14)
def test_a_resolver_may_name_what_only_type_checkers_see(define, write):
    module = define("def double(key: Tensor, *, _root_): return 2 * _root_[key]")
    file = write("a.yaml", "a: 2\nb: ${double:a}")
    assert setpoint.load(dict, file, resolvers={"double": module.double}) == {"a": 2, "b": 4}


@since(12)
def test_generic_aliases_that_hold_themselves(define):
    module = define("""
    type Tags[T] = T | dict[str, Tags[Literal["a"]]]
    type Growing[T] = T | list[Growing[list[T]]]
    type Half = Literal["fp16", "bf16"]

    @dataclass
    class Train:
        tags: Tags[int] = 0
        growing: Growing[int] = 0
        precision: Literal[Half, "fp32"] = "fp32"
    """)
    config = load(module.Train, "tags={k: {j: a}}", "growing=[[1]]", "precision=bf16")
    assert config == module.Train({"k": {"j": "a"}}, [[1]], "bf16")
    assert codes(module.Train, overrides=["tags={k: {j: b}}"]) == ["invalid-value"]


@since(12)
def test_lint_follows_a_type_statement(define, run):
    define("""
    type Half = Literal["fp16", "bf16"]
    type Json = int | list[Json]

    @dataclass
    class Train:
        precision: Literal[Half, "fp32"] = "fp32"
        "One of `fp16` or `fp8`."
        extra: Json = 0
        "More."
    """)
    assert "its choices are `fp16`, `bf16`, `fp32`" in run("lint", "newer.py").stdout


@since(14)
def test_a_fields_own_doc_describes_it(define, run):
    module = define("""
    @dataclass
    class Train:
        lr: float = field(default=0.1, doc="How far each step goes. Defaults to 0.2.")
        steps: int = field(default=1, doc="Passed over.", metadata={"help": "How many."})
    """)
    assert [row.description for row in setpoint.describe(module.Train)] == [
        "How far each step goes. Defaults to 0.2.",
        "How many.",
    ]
    ended = run("lint", "newer.py")
    assert "wrong-documented-default" in ended.stdout
    assert "undocumented" not in ended.stdout
