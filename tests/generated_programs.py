"""Seeded training programs of every kind of schema, with subclasses, unions, validators and presets."""

import random
import textwrap

KINDS = ("dataclass", "attrs", "pydantic", "typed_dict", "function")

# Each type with some of its values, as source code. The first is the default.
LEAVES = {
    "int": ["1", "0", "-7"],
    "float": ["0.1", "1e-08", "3.0"],
    "str": ["'a'", "'no'", "'3.10'", "'${x}'", "''"],
    "bool": ["False", "True"],
    "int | None": ["None", "5"],
    "int | str": ["1", "'1'", "'auto'"],
    "Mode | str": ["'fast'", "Mode.SAFE", "'safe'", "'other'"],
    "Word | str": ["'on'", "Word.OFF"],
    "list[str]": ["('no',)", "['no', 'yes']", "['off', 'x']"],
    "Annotated[str, Secret]": ["''", "'plum'"],
    "Path": ["Path('runs')", "Path('/a b')"],
    "Mode": ["Mode.FAST", "Mode.SAFE"],
    "Size": ["Size(1, 2)", "Size(3, 4)"],
    "tuple[int, ...]": ["(1,)", "()", "(2, 3)"],
    "dict[str, float]": ["{'a': 1.0, 'b': 2.0}", "{'b': 1.0, 'a': 3.0, 'c': 0.0}"],
    "Callable": ["relu", "identity", "abs", "lambda x: x", "lambda x: -x"],
    "type[Mode]": ["Mode"],
    "Any": ["None", "[1, 'x']", "(1, 2)", "Path('p')", "[relu, 'on']", "{1: 'a'}"],
}
SECTIONS = {
    "Optim": ["Optim", "Adam", "Lion", "Local"],
    "Adam | SGD": ["Adam", "SGD"],
    "SGD | Optim | None": ["SGD", "Optim", "Lion"],
}
HEAD = """
import enum
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypedDict

from setpoint import Secret

class Mode(enum.Enum):
    FAST = "fast"
    SAFE = "safe"

class Word(str, enum.Enum):
    ON = "on"
    OFF = "off"

class Size(NamedTuple):
    height: int
    width: int

def relu(x): ...
def identity(x): ...

def described(value):
    if isinstance(value, dict):
        return [[key, described(item)] for key, item in value.items()]
    if isinstance(value, list | tuple):
        return [type(value).__name__, *map(described, value)]
    if type(value).__name__ in ("Train", "Optim", "Adam", "Lion", "Local", "SGD"):
        return [type(value).__name__, described(vars(value))]
    if getattr(value, "__name__", None) == "<lambda>":
        return ["lambda", value(1)]
    if isinstance(value, Word):  # it equals its text
        return repr(value.value)
    return getattr(value, "__name__", None) or repr(value)
"""
HOOKS = {"none": "", "idempotent": "self.lr = min(self.lr, 0.7)", "scaling": "self.lr = self.lr * 2"}


def _class(kind, name, base, fields, hook=""):
    lines = []
    for field, annotation, default in fields:
        if kind == "typed_dict":
            lines.append(f"{field}: {annotation}")
        else:
            maker = {"dataclass": "field(default_factory", "attrs": "attrs.field(factory"}.get(kind)
            lines.append(f"{field}: {annotation} = " + (f"{maker}=lambda: {default})" if maker else default))
    if hook and kind == "pydantic":
        lines.append(f"@pydantic.model_validator(mode='after')\ndef hook(self):\n    {hook}\n    return self")
    elif hook:
        lines.append(f"def {'__attrs_post_init__' if kind == 'attrs' else '__post_init__'}(self):\n    {hook}")
    decorator = {"dataclass": "@dataclass\n", "attrs": "@attrs.define(slots=False)\n"}.get(kind, "")
    base = base or {"pydantic": "pydantic.BaseModel", "typed_dict": "TypedDict, total=False"}.get(kind, "")
    return f"{decorator}class {name}({base}):\n" + textwrap.indent("\n".join(lines) or "pass", "    ")


def program(seed, module):
    """The source of a module with `SCHEMA`, `PRESETS`, `DEFAULT` and `train`, and a command line for it."""
    rng = random.Random(seed)
    kind = KINDS[seed % len(KINDS)]
    inner = kind if kind in KINDS[:3] else rng.choice(KINDS[:3])
    derived = "self.lr = self.lr if 'lr' in self.model_fields_set else 0.25"
    hook = rng.choice([*HOOKS.values(), *[derived] * (inner == "pydantic")])
    lr = [("lr", "float", "0.1")]
    parts = [HEAD, *(f"import {name}" for name in ("attrs", "pydantic") if name == inner)]
    parts += [_class(inner, "Optim", "", lr, hook), _class(inner, "SGD", "", lr)]
    parts += [_class(inner, "Adam", "Optim", [("eps", "float", "1e-8")]), _class(inner, "Lion", "Optim", [])]
    local = textwrap.indent(_class(inner, "Local", "Optim", [("beta", "float", "0.9")]), "    ")
    parts += [f"def make():\n{local}\n    return Local", "Local = make()"]

    def value(annotation):
        if annotation in LEAVES:
            return rng.choice(LEAVES[annotation])
        if annotation.startswith("list["):
            return f"[{', '.join(value(annotation[5:-1]) for _ in range(rng.randrange(3)))}]"
        return f"{rng.choice(SECTIONS[annotation])}({rng.choice(['', 'lr=0.5'])})"

    annotations = rng.sample(sorted(LEAVES), 3) + rng.sample([*SECTIONS, *(f"list[{s}]" for s in SECTIONS)], 2)
    fields = [(f"f{n}", a, LEAVES[a][0] if a in LEAVES else value(a)) for n, a in enumerate(annotations)]
    fields.append(("steps", "int", "1"))
    if kind == "function":
        parameters = ", ".join(f"{name}: {annotation} = {default}" for name, annotation, default in fields)
        parts += [f"def train({parameters}):\n    return described(dict(locals()))", "SCHEMA = train"]
    else:
        parts += [_class(kind, "Train", "", fields), "def train(cfg: Train): return described(cfg)", "SCHEMA = Train"]

    def config():
        given = ", ".join(f"{name}={value(annotation)}" for name, annotation, _ in rng.sample(fields[:-1], 3))
        return f"{'Train' if kind in KINDS[:3] and rng.random() < 0.5 else 'dict'}({given})"

    parts += [f"PRESETS = {{'big': {config()}}}", f"DEFAULT = {config() if rng.random() < 0.5 else None}"]
    words = ["big"] if rng.random() < 0.6 else []
    for name, annotation, _ in fields:
        if annotation in SECTIONS and rng.random() < 0.4:
            words += rng.sample(
                [f"{name}._target_={module}.{rng.choice(SECTIONS[annotation][:3])}", f"{name}.lr=0.3"], 2
            )
    return "\n\n".join(parts) + "\n", words
