"""Seeded programs with a schema, and their files, words, variables and sweeps, for `compare_releases.py`."""

import json
import re
import runpy
import textwrap
from pathlib import Path
from typing import NamedTuple

import yaml

TESTS = Path(__file__).resolve().parent.parent / "tests"


class Case(NamedTuple):
    """`program.py`, among the files, has the `SCHEMA` and the `OPTIONS` that the `uses` need."""

    files: dict[str, str]
    words: list[str] = []  # noqa: RUF012
    variables: dict[str, str] = {}  # noqa: RUF012
    keys: list[str] = []  # noqa: RUF012 (to ask about, as they were written)
    uses: list[str] = []  # noqa: RUF012 (methods of `Visit`, without their `use_`)
    commands: list[list[str]] = []  # noqa: RUF012
    imports: tuple[str, ...] = ("attrs", "pydantic.main", "annotated_types")  # done once, ahead of the cases
    folder: str | None = None  # the working folder, if it is not the case's own


class Field(NamedTuple):
    """The last three are lists with `; ` between the items. An edit is what follows the key in an override."""

    annotation: str
    defaults: str
    edits: str
    mistakes: str = "=[[x]]"


class Edit(NamedTuple):
    key: str
    text: str | None  # in YAML's flow style; None removes the key
    operator: str = "="


# Made-up credentials, joined here so that no scanner takes this file for a leak.
TOKEN, PASSWORD = "hf_" + "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8cF0xLqR", "Zq8" + "vT2mX9wL4k"
URL = f"postgresql://me:{PASSWORD}@db.invalid/runs"
VARIABLES = {"DATA": "/data", "COUNT": "12", "WANDB_API_KEY": "0f3c9a7be1d24c58" * 2}

LIBRARY = """
import datetime, decimal, enum, functools, ipaddress, re, typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import InitVar, dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple
from typing_extensions import NotRequired, TypedDict
import attrs, pydantic, setpoint
from annotated_types import Gt, Le, MinLen
from setpoint import Env, Fixed, Inline, Renamed, Secret, Target, Tuned

Mode = enum.Enum("Mode", {"FAST": "fast", "SAFE": "safe"})
Access = enum.Flag("Access", "READ WRITE")
class Size(NamedTuple):
    height: int
    width: int = 8
class Limits(TypedDict):
    low: int
    high: NotRequired[float]
def relu(x): ...
def gelu(x): ...
def shout(text): return str(text).upper()
def fail(): raise ValueError("no answer")
def beside(key, *, _parent_, _root_): return _parent_[key]
def look(*, _root_): return [len(_root_), sorted(_root_), "absent" in _root_, _root_.opt.kind]
@dataclass
class Derived:
    scale: InitVar[int] = 2
    main: Mode | str = "fast"
    other: Mode | str = "safe"
    total: int = field(init=False, default=0)
    def __post_init__(self, scale): self.total, self.main = scale * 2, Mode(self.main)
class Batch(pydantic.BaseModel, extra="allow", defer_build=True):
    size: int = pydantic.Field(8, gt=0, validation_alias=pydantic.AliasChoices("size", pydantic.AliasPath("bs", 0)))

class Layer:
    def __repr__(self): return f"{type(self).__name__}({vars(self)})"
class Dense(Layer):
    def __init__(self, width: int = 4, bias: bool = True): self.width, self.bias = width, bias
    @classmethod
    def square(cls, side=2): return cls(side * side)
class Conv(Layer):
    def __init__(self, width: int = 2, kernel: tuple[int, int] = (3, 3), api_key: str = ""): self.all = width, kernel
class Wide(Dense):
    def __init__(self, factor: float = 2.0, **kwargs): super().__init__(**kwargs)
class Stack(Layer):
    def __init__(self, first: Layer | None = None, rest: list[Layer] = (), make: Callable[..., Layer] | None = None,
                 lazy: Target[Layer] | None = None, extra=None):
        self.parts = first, rest, make, lazy, extra
def open_ended(depth: int, *args, **anything) -> Layer: return Dense(depth)
LAYERS = setpoint.Registry("layer")
for member in (Dense, Conv): LAYERS.register(member)
WHOLE = setpoint.Registry("whole", key="NAME", whole_node=True)
WHOLE.register(shout)
TYPES = {ipaddress.IPv4Address: (ipaddress.IPv4Address, str)}
RESOLVERS = {"shout": shout, "fail": fail, "beside": beside, "look": look, "pair": lambda *items: list(items)}
"""
# Each class with its base and its fields. A program has those that it names, in its own kind of class.
CLASSES = {
    "Adam": ("", "kind: Literal['adam'] = 'adam'; lr: float = 0.001; betas: tuple[float, float] = (0.9, 0.99)"),
    "Sgd": ("", "kind: Literal['sgd'] = 'sgd'; lr: float = 0.1; momentum: Annotated[float, Renamed('mom')] = 0.0"),
    "Local": ("", "path: str = 'here'; shuffle: bool = False"),
    "Remote": ("", "url: str = 'there'; shuffle: bool = True; login: Annotated[str, Secret] = 'anonymous'"),
    "Decay": ("", "rate: float = 0.5; warmup: int = 10"),
    "Cosine": ("Decay", "floor: float = 0.0; warmup: int = 20"),
    "Stepped": ("Decay", "every: int = 3"),
    "Kernel": ("", "block_size: int = 128; items: int = 1; note: str = 'none'"),
    "Clipped": ("", "layer: Annotated[Target[Layer], Inline] = Target(Dense); clip: float = 1.0"),
    "Spread": ("", "decay: Annotated[Decay, Inline] = Decay(); clip: float = 1.0"),
}
HOOKS = {
    "Decay": "if self.warmup > 500: raise setpoint.Invalid('the warmup is too long', 'warmup', 'rate')",
    "Sgd": "if self.lr > 5: raise ValueError(f'{self.lr} diverges')",
    "Local": "self.path = self.path + '/'",
}
TABLE = """entries:
  - {arch: gfx90a, when: {dtype: float16}, params: {BlockSize: 256, items: 4}}
  - {arch: gfx90a, when: {dtype: int8}, params: {block_size: wide}}
  - {arch: gfx942, params: {inner: {block_size: 512}, other: 1}}
  - {arch: unknown, params: {block_size: 64}}
"""
_TARGETS = (
    ".width=8; ._target_=program.Conv; =program.Wide; ={_target_: program.Conv, kernel: [1, 5]}; "
    "={_component_: program.Dense, bias: no}; ={class_path: program.Conv, init_args: {width: 6}}; .init_args.width=3; "
    "={class_path: Wide, init_args: {factor: 3}, dict_kwargs: {width: 1}}; .class_path=program.Dense; "
    "={target: program.Dense, params: {width: 5}}; ={_target_: program.Wide, _partial_: true, width: 2}; "
    "={_target_: program.Stack, first: {_target_: program.Conv}, rest: [{class_path: Conv}]}; "
    "={_target_: program.Stack, make: {class_path: program.Dense}, lazy: program.Conv, _recursive_: false}; "
    "={_target_: program.Stack, extra: {a: [{_target_: program.Dense, width: 1}]}, _convert_: all}; "
    "={_target_: program.Dense.square, side: on}; ={_target_: program.Stack, first: program.Dense}; "
    "={_target_: program.open_ended, _args_: [3, 4], any: {x: 1}}; "
    f"={{_target_: program.Conv, api_key: {PASSWORD}}}"
)
_BAD_TARGETS = (
    ".widht=1; .width=wide; =program.Dens; =os.getcwd; =program.Mode; ._target_=3; ._partial_=maybe; ._args_=3; "
    "={_target_: program.Dense, _component_: program.Conv}; ={class_path: program.Dense, init_args: 3}; =[1]; "
    "={class_path: program.Dense, width: 1, init_args: {width: 2}}; ={_target_: program.Dense, _args_: [1, 2, 3]}; "
    "=program.LAYERS.build; =program.Dense.nope; =program.TYPES; =absent.Net; ={Width: 1, WIDTH: 2}; .first.width=1; "
    "={_target_: program.Wide, depth: 1}; ._convert_=some; =program.Path; =program.__dict__; ._target_=???; =null"
)
_OPTIMIZERS = ".lr=0.5; .kind=sgd; .kind=adam; ={kind: sgd, momentum: 0.9}; ={kind: adam, betas: [0.5, 0.6]}"
_DECAYS = ".rate=0.1; .warmup=5; ._target_=program.Cosine; ={_target_: program.Stepped, every: 7}; ._target_=Decay"
FIELDS = {
    "steps": Field(
        "int", "10; ", "=5; =1e3; =0x10; =1_000; =${env:COUNT}; =${eval:'2 * 3'}", "=0.5; =1.000; =; =${x}; =#5; =!T 1"
    ),
    "lr": Field("Annotated[float, Gt(0), Le(9)]", "0.1", "=3e-4; =2; =.5", "=0; =0,5; =fast; =10; ={a: 1}; .x=1"),
    "amp": Field("bool", "False; True", "=yes; =false; =ON; =0", "=Flase; =2; +=1; =part.yaml"),
    "name": Field("str", "'run'; '${x}'; ", "=no; =3.10; ='a b'; =${shout:a}; =\\${x}; =\\???; =é", "=${fail:}; =null"),
    "out": Field(
        "Path",
        "Path('out')",
        "=a/b; =${env:DATA}/x; =${env:UNSET,/tmp}; =''",
        "=${env:UNSET}; =${run:dir}; =${env:SETPOINT_RUN_DIR}",
    ),
    "seed": Field("Annotated[int | None, Env('SEED'), Fixed]", "None; 1", "=7; =null; =None", "=none"),
    "mode": Field("Mode", "Mode.FAST", "=safe; =FAST", "=slow; =saef"),
    "access": Field("Access", "Access.READ", "=READ|WRITE; =[WRITE]; =0", "=EXEC"),
    "precision": Field("Literal['auto', 16, 32] | None", "'auto'", "=16; =AUTO; =null", "=64"),
    "either": Field("int | list[str] | dict[str, bool] | str", "0", "=1; ='1'; =[a]; ={a: yes}; =[%(a)s]x; .b=no"),
    "ratio": Field("float | int | bool", "1", "=1; =1.0; =true; =${env:COUNT}", "=half"),
    "day": Field("datetime.date | datetime.timedelta", "datetime.date(2020, 1, 2)", "=2021-02-03; =PT1H", "=May"),
    "cost": Field("decimal.Decimal", "decimal.Decimal(1)", "=1.50"),
    "blob": Field("bytes", "b'a'", "=abc; =!!binary /wA="),
    "head": Field("ipaddress.IPv4Address", "ipaddress.IPv4Address(1)", "=192.0.2.7", "=nowhere"),
    "opaque": Field("Layer | None", "None; Dense()", "=null", "=1; .width=2"),
    "act": Field("Callable", "relu; lambda x: x", "=program.gelu", "=os.getcwd; =program.nothing; =program.TYPES"),
    "norm": Field("type[Layer]", "Dense", "=program.Conv", "=program.Mode; =program.relu"),
    "sizes": Field(
        "Annotated[list[int], MinLen(1)]", "[1, 2]", "=[3, 4]; +=5; .0=9; +=[6, 7]; ~.0; =${pair:1,2}", ".7=1; =[]; =[a"
    ),
    "tags": Field("set[str] | None", "None; {'a'}", "=[b, c]; +=d; =null; =[]", "={a: 1}; =[a,b"),
    "shape": Field("tuple[int, str]", "(1, 'a')", "=[2, b]; =(3, c); .1=z", "=[1]; +=3; =[a, b]; ~.0"),
    "dims": Field("tuple[int, *tuple[float, ...]]", "(1,)", "=[2, 0.5, 1]; +=3", "=[]"),
    "crop": Field("Size", "Size(1, 2)", "=[3, 4]; .width=5; ={height: 6}; .0=7", ".depth=1; =[1, 2, 3]; =[]"),
    "weights": Field(
        "dict[str, float]",
        "{'contrastive': 1.0, 'b': 2.0}; {}",
        ".b=3; .c=4; ={z: 1, b: 0}; ={_delete_: true, y: 1}; ~.b; .contrastve=2; ={a.b: 1}; ={_inherited_: false}",
        ".b=x; =[1]; ~.absent; ={a: 1, a: 2}",
    ),
    "table": Field(
        "Mapping[int, Sequence[float]]", "{1: [0.5]}", ".2=[1]; .1+=2; ={3: []}; .01.0=3", ".x=[1]; ={1: [], 01: []}"
    ),
    "limits": Field("Limits", "{'low': 1}", ".low=2; .high=3; ={low: 4}", ".mid=1; .low=x"),
    "extra": Field(
        "Any",
        "None; {'a': [1, {'b': 2}]}; (1, 2); Path('p'); Decay()",
        "=1; =yes; ={a: {b: 1}}; =[1, x]; =!Tag {a: 1}; ={_target_: program.Dense}; .k=3; ={password: hunter2}; =.nan",
        "=${.extra}; =${a.b; =${nope:1}; =${eval:'1 / 0'}; .a.5.b=1",
    ),
    "token": Field(
        "Annotated[str, Secret]", "'default-secret'; ", f"={PASSWORD}; =${{env:DATA}}; =ab", f"=[{PASSWORD}]"
    ),
    "pin": Field("Annotated[int | list[int], Secret]", "1234567", "=7654321; =[1, 2]", f"={PASSWORD}"),
    "vault": Field("Annotated[dict[str, str], Secret]", "{}", f".a={PASSWORD}; ={{b: xyzzy-1}}", f"=[{PASSWORD}]"),
    "wrapped": Field("pydantic.SecretStr | None", "None; pydantic.SecretStr('s3cr3t-text')", f"={PASSWORD}"),
    "login": Field("Annotated[Local, Secret]", "Local()", f".path={PASSWORD}", f".shuffle={PASSWORD}; .paht=x"),
    "api_key": Field("str | None", "None; 'EMPTY'", f"={TOKEN}; =${{oc.env:WANDB_API_KEY}}; =<secret-left-out>; =abc"),
    "store": Field("str", f"'db'; '{URL}'", f"='{URL}'; ='https://h.invalid/?token={PASSWORD}'; =Bearer {TOKEN}"),
    "decay": Field("Annotated[float, Renamed('wd'), Renamed('solver.wd')]", "0.0", "=0.1; wd=0.2; solver.wd=0.3"),
    "optim": Field("Adam | Sgd", "Adam(); Sgd(lr=0.3); ", _OPTIMIZERS, ".kind=lion; .momentum=1; .lr=9; .mom=1; =3"),
    "late": Field(
        "Sgd | None",
        "None; Sgd()",
        ".lr=0.2; =null; ={}; .mom=0.5; =part.yaml; ={_base_: part.yaml}",
        ".lr=9; .rl=1; =x.yaml",
    ),
    "data": Field(
        "Local | Remote | None",
        "Local(); Remote(); None",
        f".shuffle=no; ={{url: '{URL}'}}; ._target_=Remote; ={{_target_: Local, path: p}}; .login={PASSWORD}",
        "={path: a, url: b}; .shuffle=x; ._target_=Other; .ulr=1",
    ),
    "schedule": Field(
        "Annotated[Decay, Renamed('sched')]",
        "Decay(); Cosine(floor=0.1); Decay(warmup=3)",
        f"{_DECAYS}; sched.rate=0.7; ={{_delete_: true, rate: 0.2}}; ._target_=${{env:UNSET,program.Cosine}}",
        ".warmup=900; .floor=x; ._target_=Cosin; ._target_=program.Dense; warmup=1; .schedule.rate=1; ._target_=null",
    ),
    "stages": Field(
        "list[Adam | Sgd]", "[Adam(), Sgd()]", ".0.lr=1; +={kind: sgd}; =[{kind: adam}]; ~.0; .0.kind=sgd", ".5.lr=1"
    ),
    "phases": Field(
        "dict[str, Decay]", "{'a': Cosine()}", ".a.rate=1; .b.warmup=2; .a._target_=program.Stepped; ~.a", ".a.x=1"
    ),
    "model": Field("Target[Layer]", "Target(Dense, bias=False); Target(Conv, width=3); ", _TARGETS, _BAD_TARGETS),
    "encoder": Field("Target[Layer] | None", "None; Target(Stack, first=Target(Dense))", _TARGETS, _BAD_TARGETS),
    "hooks": Field(
        "list[Target[Layer]]",
        "[Target(Dense)]",
        "+=program.Conv; +={_target_: program.Dense, width: 2}; .0.width=3; =[{class_path: Conv}]; .0=program.Conv",
        ".0.nope=1; +={width: 1}",
    ),
    "block": Field(
        "Annotated[Target[Layer], LAYERS]",
        "Target(Dense); ",
        ".type=Conv; ={type: Dense, width: 1e1}; =!Conv {width: 1}; =Conv; .width=2; ={type: Dense, bias: no}",
        ".type=Cnov; =!Other {}; .depth=1",
    ),
    "whole": Field("Annotated[Target[Any] | None, WHOLE]", "None", "={NAME: shout, A: {B: 1}}", ".NAME=x"),
    "clipped": Field("Clipped", "Clipped()", ".clip=2; .width=3; ._target_=program.Conv", ".clpi=1; .layer.width=1"),
    "spread": Field("Spread", "Spread()", ".clip=2; .rate=3; ={warmup: 1, clip: 0}", ".rat=1"),
    "derived": Field("Derived", "Derived()", ".scale=3; .main=safe", ".total=1; ={main: fsat, other: saef}; .scale=x"),
    "batch": Field("Batch", "Batch()", ".size=4; ={bs: [2]}; .more=1", ".size=0; ={bs: [x]}"),
    "free": Field("setpoint.Config", "setpoint.Config(a={'b': 1})", ".a.b=2; ={a: {b: [1]}}"),
    "choice": Field(
        "Target[Layer] | Sgd | int", "1", "=2; ={_target_: program.Conv}; ={kind: sgd}; =program.Dense", "={x: 1}"
    ),
    "dtype": Field("str", "'float16'", "=float32; =half", "=int8; =???"),
    "kernel": Field(
        "Annotated[Kernel, Tuned('table.yaml', dtype='${dtype}')]", "Kernel(); Kernel(items=2)", ".items=8; ~.items"
    ),
    "grid": Field("Annotated[dict[str, Any], Tuned('table.yaml', dtype='${dtype}')]", "{}", ".items=8; .inner.a=1"),
    "tile": Field(
        "Annotated[Kernel | None, Tuned('table.yaml', dtype='float32', fallback=True)]", "Kernel(); None", ".note=a"
    ),
}
# Axes that change more than one value: a class, a member of a union, the keys of a dict, a tuned row or a secret.
_TARGET_AXES = (
    "._target_=program.Dense | program.Conv | program.Wide; =program.Conv | {_target_: program.Dense, width: 1}; "
    "={class_path: Conv} | {class_path: Dense, init_args: {bias: no}}; .width=1 | 2 | 1e0; "
    f"={{_target_: program.Conv, api_key: {PASSWORD}}} | {{_target_: program.open_ended, depth: 1, more: [1]}}"
)
AXES = {
    "model": _TARGET_AXES,
    "encoder": f"{_TARGET_AXES}; =null | program.Dense",
    "block": ".type=Dense | Conv; ={type: Conv, width: 1} | Dense",
    "optim": ".kind=adam | sgd; ={kind: sgd, momentum: 0.5} | {kind: adam}; .lr=0.1 | 1 | 9; .kind=sgd | adam",
    "late": "=null | {lr: 1} | part.yaml; .lr=0.1 | 0.2",
    "data": f"._target_=Local | Remote; =null | {{_target_: Remote, login: {PASSWORD}}}; .shuffle=yes | no",
    "schedule": "._target_=Decay | program.Cosine | program.Stepped; .warmup=1 | 10 | 900; .rate=0.5 | 1",
    "stages": ".0.kind=adam | sgd; =[] | [{kind: sgd}]; .1.lr=1 | 2",
    "phases": ".b.rate=1 | 2; .a._target_=Decay | program.Stepped",
    "weights": ".new=1 | 2; ={y: 1, z: 2} | {z: 2, y: 1} | {}; .b=2 | 3",
    "extra": f"=1 | {{a: 1}} | [1]; =${{dtype}} | x; ={{url: '{URL}'}} | {{url: local}}",
    "dtype": "=float16 | float32 | half",
    "name": "=a | b; =${dtype} | b | c; =a | b | refused; =a | x-${env:WANDB_API_KEY}; =1 | 01",
}
ROOT_HOOKS = (
    "if self.name == 'refused': raise setpoint.Invalid('this name is taken', 'name', 'dtype')",
    "if self.name == 'refused': raise ValueError(f'{self.name} does not go with {self.dtype}')",
    "assert self.name != 'refused'",
    "",
)
STRAY_WORDS = "--; --nope; -x; absent.yaml; =1; a..b=1; --steps; name=“a”; ~; ~absent; --local-rank=0; --fp16; smal"
BROKEN_LINES = (
    "a: [1; \tb: 1; _base_: absent.yaml; _base_: 3; _base_: a.yaml; fp16: true; - 1; x: *nowhere; defaults: []; "
    "trainer.steps: 1; token:abc: 1; deep: " + "[" * 101 + "]" * 101
)


def pick(rng, items):
    return rng.choice(items.split("; "))


def class_source(kind, name, base, fields, hook=""):
    """A field is written `name: annotation = default`."""
    lines = []
    for declaration in fields:
        head, _, default = declaration.partition(" = ")
        factory = f"lambda: {default}"
        if re.fullmatch(r"\w+\(\)", default):  # a section's own class is no instance to rebuild
            factory = default.removesuffix("()")
        if not default:
            lines.append(head)
        elif re.search(r"[(\[{]", default) and not default.startswith("'"):
            maker = {"dataclass": "field(default_", "attrs": "attrs.field(", "pydantic": "pydantic.Field(default_"}
            lines.append(f"{head} = {maker[kind]}factory={factory})")
        else:
            lines.append(declaration)
    if hook and kind == "pydantic":
        lines.append(f"@pydantic.model_validator(mode='after')\ndef check(self):\n    {hook}\n    return self")
    elif hook:
        lines.append(f"def {'__attrs_post_init__' if kind == 'attrs' else '__post_init__'}(self):\n    {hook}")
    headers = {
        "dataclass": f"@dataclass(kw_only=True)\nclass {name}({base}):",
        "attrs": f"@attrs.define(kw_only=True, slots=False)\nclass {name}({base}):",
        "pydantic": f"class {name}({base or 'pydantic.BaseModel'}, arbitrary_types_allowed=True):",
    }
    return headers[kind] + "\n" + textwrap.indent("\n".join(lines), "    ")


class Schema:
    """A generated `Train`, whose `fields` are known by their dotted keys."""

    def __init__(self, rng):
        self.rng = rng
        self.kind = rng.choice(["dataclass", "dataclass", "attrs", "pydantic"])
        self.fields, self.required, self.sections = {}, [], []
        self.section("Train", "", rng.randint(3, 7))

    def section(self, name, prefix, size):
        rng, declarations = self.rng, []
        names = rng.sample(list(FIELDS), size)
        if not prefix:
            names += rng.sample(["model", "optim", "token", "data", "kernel", "extra", "schedule"], 2)
            names += ["name", "dtype"]
        for key in dict.fromkeys(names):
            field = self.fields[prefix + key] = FIELDS[key]
            default = pick(rng, field.defaults)
            if not default and prefix:
                default = field.defaults.partition("; ")[0]
            if not default:
                self.required.append(key)
            declarations.append(f"{key}: {field.annotation} = {default}")
        for key in rng.sample(["trainer", "eval_set"], rng.randint(0, 2 - prefix.count(".")) if size > 1 else 0):
            inner = f"{name}{key.title()}"
            self.section(inner, f"{prefix}{key}.", rng.randint(1, 3))
            declarations.append(pick(rng, f"{key}: {inner} = {inner}(); {key}: {inner} | None = {inner}()"))
        removal = "@setpoint.removed(fp16='it is always on', **{'old.kind': 'it is gone'})\n"
        hook = "" if prefix else rng.choice(ROOT_HOOKS)
        self.sections.append(removal * (rng.random() < 0.3) + class_source(self.kind, name, "", declarations, hook))

    def source(self):
        text = "\n".join(self.sections)
        text += " ".join(field.defaults for field in self.fields.values())  # presets take any of them
        text += " Cosine Stepped Decay" * bool(re.search("Decay|Spread|Cosine", text))
        classes = [
            class_source(self.kind, name, base, fields.split("; "), HOOKS.get(name, ""))
            for name, (base, fields) in CLASSES.items()
            if name in text
        ]
        return "\n".join([LIBRARY, *classes, *self.sections, "def train(cfg: Train): print(cfg)", ""])

    def edit(self, key=None, *, is_mistake=False):
        rng = self.rng
        key = key or rng.choice(list(self.fields))
        written = pick(rng, self.fields[key].mistakes if is_mistake else self.fields[key].edits)
        if written.startswith("~"):
            return Edit(key + written[1:], None)
        inner, operator, text = re.fullmatch(r"(.*?)(\+?=)(.*)", written).groups()
        if inner[:1].isalpha():  # it takes the place of the field's name
            return Edit(key[: key.rfind(".") + 1] + inner, text, operator)
        return Edit(key + inner, text, operator)

    def axis(self, key):
        choices = AXES.get(key.rpartition(".")[2])
        if choices is None or self.rng.random() < 0.2:
            return [self.edit(key) for _ in range(5)]
        inner, _, texts = pick(self.rng, choices).partition("=")
        return [Edit(key + inner, text) for text in texts.split(" | ")]

    def reference(self):
        """Text, or a field of any type, that refers to another field. Or a field that refers to its like."""
        rng = self.rng
        key = rng.choice([key for key in self.fields if key != "name"])
        alike = [other for other, field in self.fields.items() if other != key and field is self.fields[key]]
        if alike:
            return Edit(rng.choice(alike), f"${{{key}}}")
        takers = [other for other in self.fields if other.endswith(("name", "extra", "store")) and other != key]
        taker = rng.choice(takers)
        key = rng.choice([key, key, self.edit(key).key, key.partition(".")[0]])
        dots = rng.choice(["", "." * (taker.count(".") + 1)])
        forms = ["x-${KEY}", "${shout:${KEY}}", "${KEY}" if taker.endswith("extra") else "${KEY}/${dtype}"]
        return Edit(taker, rng.choice(forms).replace("KEY", dots + key))

    def mistake(self):
        rng, edit = self.rng, self.edit()
        planted = [
            edit._replace(key=edit.key[:-1] or "x"),
            edit._replace(key=edit.key.rpartition(".")[2]),
            edit._replace(key=f"trainer.{edit.key}"),
            edit._replace(text="???"),
            edit._replace(text="${eval:'9 ** 9 ** 9'}"),
            edit._replace(text=f"${{{rng.choice(list(self.fields))}}}"),
            edit._replace(text=f"${{{edit.key}s}}"),
            Edit("old.kind", "1"),
            *[Edit("name", "refused")] * 3,
        ]
        return rng.choice(planted) if rng.random() < 0.4 else self.edit(is_mistake=True)

    def edits(self, count):
        edits = [self.edit() for _ in range(count)]
        for edit in edits[: self.rng.randrange(3)]:  # one field, set again, is where layers meet
            edits += [self.edit(key) for key in self.fields if f"{edit.key}.".startswith(f"{key}.")]
        if self.rng.random() < 0.25:
            edits.append(self.reference())
        return edits


def nested(edits):
    """The texts of the edits that a file can hold, as a tree."""
    tree = {}
    for edit in edits:
        *sections, last = edit.key.split(".")
        if edit.text is None or edit.operator != "=" or re.search(r"\.\d", edit.key):
            continue
        inner = tree
        for name in sections:
            if not isinstance(inner.get(name), dict):
                inner[name] = {}
            inner = inner[name]
        inner[last] = edit.text
    return tree


def as_yaml(tree, indent=""):
    lines = []
    for key, item in tree.items():
        if isinstance(item, dict):
            lines.append(f"{indent}{key}:\n{as_yaml(item, indent + '  ')}")
        else:
            lines.append(f"{indent}{key}: {item}\n")
    return "".join(lines)


def as_data(edits):
    """As plain Python values, without the edits that only YAML can spell."""
    readable = []
    for edit in edits:
        try:
            json.dumps(yaml.safe_load(f"key: {edit.text}"), allow_nan=False)
        except (yaml.YAMLError, TypeError, ValueError):
            continue
        readable.append(edit)
    return yaml.safe_load(as_yaml(nested(readable))) or {}


def as_toml(data):
    if isinstance(data, dict):
        return "{" + ", ".join(f'"{key}" = {as_toml(item)}' for key, item in data.items()) + "}"
    if isinstance(data, list):
        return f"[{', '.join(map(as_toml, data))}]"
    return json.dumps("null" if data is None else data)


def as_file(name, edits):
    if name.endswith(".json"):
        return json.dumps(as_data(edits), indent=1)
    if name.endswith(".toml"):
        return "".join(f'"{key}" = {as_toml(item)}\n' for key, item in as_data(edits).items())
    return as_yaml(nested(edits))


def as_words(rng, edit):
    if edit.text is None:
        return [f"~{edit.key}"]
    key = rng.choice([edit.key] * 16 + [edit.key.upper(), re.sub(r"(?<=\w)_(?=\w)", "-", edit.key), f"+{edit.key}"])
    if edit.text in ("yes", "false") and key.endswith("amp"):
        return [rng.choice([f"--{key}", f"--no-{key}"])]
    if edit.operator == "=" and rng.random() < 0.15:
        return [f"--{edit.key}", edit.text]
    if re.fullmatch(r"\[[\w, ]+\]", edit.text) and rng.random() < 0.4:
        items = edit.text[1:-1].split(", ")
        return rng.choice([[f"--{edit.key}", *items], [f"{key}{edit.operator}{','.join(items)}"]])
    return [f"{rng.choice(['', '--']) if key[0] != '+' else ''}{key}{edit.operator}{edit.text}"]


class Launch:
    """The layers of one launch of a schema. `options` holds source code, and `flags` says the same to a command."""

    def __init__(self, rng, schema, mistakes, layer_odds=0.4):
        self.rng, self.schema = rng, schema
        self.files = {"table.yaml": TABLE, "part.yaml": "lr: 0.25\n"}
        self.words, self.variables, self.keys = [], dict(VARIABLES), []
        self.source, self.options, self.flags = [schema.source()], {}, []
        self.give("types", "TYPES")
        self.give("resolvers", "RESOLVERS")
        self.add_options()
        adders = [self.add_default, self.add_preset, self.add_file, self.add_file, self.add_variables]
        adders = [adder for adder in adders if rng.random() < layer_odds] + [self.add_flags]
        layers = [schema.edits(rng.randint(1, 3)) for _ in adders]
        layers[-1] += [schema.edit(key) for key in schema.required]
        for _ in range(mistakes):
            rng.choice(layers).append(schema.mistake())
        for add, edits in zip(adders, layers, strict=True):
            add(edits)
            self.keys = [edit.key for edit in edits] + self.keys
        if mistakes and rng.random() < 0.15:
            self.words.append(pick(rng, STRAY_WORDS))
        if mistakes and "a.yaml" in self.files and rng.random() < 0.3:
            self.files["a.yaml"] += pick(rng, BROKEN_LINES) + "\n"
        self.source.append(f"CHANGES = {as_data(schema.edits(1))!r}")
        self.source.append(f"SCHEMA, OPTIONS = Train, dict({', '.join(map('='.join, self.options.items()))})")
        self.source.append("def main(): setpoint.cli(train, run_dir='runs', **OPTIONS)\n")
        self.files["program.py"] = "\n".join(self.source)

    def give(self, option, name):
        self.options[option] = name
        self.flags += [f"--{option}", f"program:{name}"]

    def add_options(self):
        rng = self.rng
        key = rng.choice([self.schema.edit().key, *self.schema.fields])
        choices = {
            "secrets": [rng.choice([key, key, key.partition(".")[0], f"!{key}", "!api_key"])],
            "tolerate": [pick(rng, "unknown-key; duplicate-key")],
            "device": pick(rng, "gfx942; gfx1100"),
            "allow_targets": ["program"],
        }
        for option, value in choices.items():
            if rng.random() < 0.2:
                self.options[option] = repr(value)
                self.flags += [f"--{option.replace('_', '-')}", "".join(value)]

    def python_config(self, edits):
        """A mapping, an instance, or a mapping that holds instances."""
        fields = {key: field for key, field in self.schema.fields.items() if "." not in key}
        given = {key: self.rng.choice(fields[key].defaults.removesuffix("; ").split("; ")) for key in fields}
        chosen = [*self.schema.required, *self.rng.sample(list(given), 2)]
        arguments = ", ".join(f"{key}={given[key]}" for key in dict.fromkeys(chosen))
        if self.schema.kind != "pydantic" and "name" not in chosen and self.rng.random() < 0.2:
            arguments += ", name=16"
        return self.rng.choice([repr(as_data(edits)), f"Train({arguments})", f"dict({arguments})"])

    def add_default(self, edits):
        self.source.append(f"DEFAULT = {self.python_config(edits)}")
        self.give("default", "DEFAULT")

    def add_preset(self, edits):
        self.source.append(f"PRESETS = {{'small': {self.python_config(edits)}}}")
        self.give("presets", "PRESETS")
        self.words.append("small")

    def add_file(self, edits):
        rng = self.rng
        name = pick(rng, "b.yaml; b.json; b.toml") if "a.yaml" in self.files else "a.yaml"
        self.files[name] = as_file(name, edits)
        if name == "a.yaml" and rng.random() < 0.4:
            base = pick(rng, "conf/base.yaml; conf/base.json; conf/base.toml")
            self.files[base] = as_file(base, self.schema.edits(2))
            self.files[name] = f"_base_: {base}  # shared\n{self.files[name]}"
        self.words += rng.choice([[name], [name], ["--config", name]])

    def add_variables(self, edits):
        self.options["env_prefix"] = "'APP_'"
        self.flags += ["--env-prefix", "APP_"]
        self.variables["SEED"] = "3"
        for edit in edits:
            if edit.text is not None and edit.operator == "=":
                self.variables["APP_" + edit.key.upper().replace(".", "__")] = edit.text

    def add_flags(self, edits):
        for edit in edits:
            self.words += as_words(self.rng, edit)


def schema_case(rng):
    launch = Launch(rng, Schema(rng), rng.choice([0, 0, 0, 0, 1, 1, 5]))
    given = ["--schema", "program:Train", *launch.flags, *launch.words]
    commands = [
        ["show", "--raw", *given],
        ["show", "--partial", "--format=json", *given],
        ["check", "--format=json", *given],
        ["diff", *given],
        ["explain", "--format=json", "dtype", *launch.keys[:1], *given],
    ]
    if "a.yaml" in launch.files:
        commands.append(["migrate", "--schema", "program:Train", "a.yaml"])
    uses = ["load", *(use for use in ("help", "argparse", "main", "parts") if rng.random() < 0.12)]
    return Case(launch.files, launch.words, launch.variables, launch.keys, uses, [rng.choice(commands)])


def program_case(rng):
    """The tests' own programs, which add functions and TypedDicts as schemas, and hooks that change values."""
    source, words = runpy.run_path(str(TESTS / "generated_programs.py"))["program"](rng.randrange(10**9), "program")
    source = source.replace("return described(dict(locals()))", "return dict(locals())")
    files = {"program.py": f"{source}OPTIONS, CHANGES = dict(presets=PRESETS), dict(steps=3)\n"}
    sweep = ["sweep", "program:train", "--presets=program:PRESETS", *words, "--grid=steps=1,2", "--dry-run"]
    return Case(files, [*words, "steps=2"], uses=["load"], commands=[[*sweep, "--out=runs", "--format=json"]])


def axes(rng, groups):
    """The flags of a sweep. Each group of edits gives one axis: the key that they give the most values."""
    chosen = {}
    for edits in groups:
        values = {}
        for edit in edits:
            if edit.text and edit.operator == "=":
                values.setdefault(edit.key, {})[edit.text] = None
        for key in sorted(values, key=lambda key: len(values[key]))[-1:]:
            chosen[key] = list(values[key])[:3]
    if rng.random() < 0.15:
        return [f"--zip={key}={texts[0]},{texts[-1]}" for key, texts in chosen.items()]
    return [f"--grid={key}={','.join(texts)}" for key, texts in chosen.items()]


def sweep_case(rng):
    schema = Schema(rng)
    launch = Launch(rng, schema, int(rng.random() < 0.05), layer_odds=0.25)
    shaping = [key for key in schema.fields if key.rpartition(".")[2] in AXES]
    keys = [rng.choice([key for key in shaping if key not in ("name", "dtype")] or shaping)]
    keys.append(rng.choice([key for key in rng.choice([shaping, list(schema.fields)]) if key != keys[0]]))
    groups = [schema.axis(key) for key in keys]
    if rng.random() < 0.15:
        groups[0][1:1] = [schema.edit(keys[0], is_mistake=True) for _ in range(3)]
    words = launch.words + axes(rng, groups)
    if "name" not in keys and rng.random() < 0.5:  # all points share a reference to what an axis changes
        words.append(f"name=x-${{{rng.choice([*keys, *keys, groups[0][0].key])}}}")
    if "lr" in schema.fields and "lr" not in keys:
        words += ["--sample=2", "--log-uniform=lr=1e-4,1"]
    words += ["--dry-run", "--out=runs", *launch.flags, *["--no-construct"] * (rng.random() < 0.2)]
    commands = [
        ["sweep", "program:train", *words, "--format=json"],
        ["sweep", "--schema=program:Train", *words, "--format=json", "--", "train", pick(rng, "{flags}; {config}")],
        ["sweep", "program:train", *words, pick(rng, "--format=text; --format=csv")],
    ]
    return Case(launch.files, variables=launch.variables, commands=[commands[0], rng.choice(commands[1:])])
