"""The source reader is held to the live one, on the real classes of installed packages."""

import importlib
import inspect
from collections import Counter
from enum import Enum

import pytest

from setpoint.api.object_names import find_schema
from setpoint.pysource.index import SourceIndex
from setpoint.schema.catalog import Catalog
from setpoint.schema.queries import is_secret
from setpoint.schema.readers.dispatch import is_section_class
from setpoint.schema.readers.parsers import ParserSchema
from setpoint.schema.readers.source.annotations import KNOWN_PACKAGES
from setpoint.schema.readers.source.schemas import SourceSchemas
from setpoint.schema.sections import Section, Variants
from setpoint.schema.shapes import OMITTED, OTHERS_KEY, REQUIRED, UNTYPED, Items, Keyed, Leaf, Unreadable, is_optional


def plain(value):
    if isinstance(value, list | tuple | set | frozenset):
        return sorted(map(repr, map(plain, value)))
    return value.name if isinstance(value, Enum) else value


def outline(shape, depth=0):
    """What a shape takes, in a form that can be compared. `?` is where it does not tell."""
    kinds = set()
    for option in shape.alternatives():
        if option is UNTYPED or isinstance(option, Unreadable) or depth > 3:
            return "?"
        if isinstance(option, Leaf):
            kinds.add(repr(plain(option.choices)) if option.choices else option.name)
        elif isinstance(option, Items):
            kinds.add(f"list[{[outline(item, depth + 1) for item in option.fixed or [option.item]]}]")
        elif isinstance(option, Keyed):
            kinds.add(f"dict[{outline(option.key, depth + 1)}, {outline(option.value, depth + 1)}]")
        else:
            sections = option.sections if isinstance(option, Variants) else [option]
            kinds.update(section.name.partition("[")[0] for section in sections)
    return " | ".join(sorted(kinds)) + "!" * is_optional(shape)


def differences(live, read, counts):
    """Where the source reader says something that the live one does not. It may say less."""
    if not read.is_open and (live.is_open or live.fields.keys() - {OTHERS_KEY} != read.fields.keys()):
        yield f"{live.name}: fields {live.fields.keys() ^ read.fields.keys()}"
    for name in live.fields.keys() & read.fields.keys():
        ours, theirs = read.fields[name], live.fields[name]
        said, true = outline(ours.shape), outline(theirs.shape)
        counts["fields"] += 1
        counts["known types"] += said == true != "?"
        has_computed_choices = said.rstrip("!") == "str" and true.startswith("[")
        if said != true and "?" not in said and not has_computed_choices:
            yield f"{live.name}.{name}: {said} for {true}"
        if is_secret(theirs.shape) and not is_secret(ours.shape):
            yield f"{live.name}.{name}: it is secret"
        if ours.default is not OMITTED:
            counts["known defaults"] += 1
            default = theirs.fresh_default()
            if plain(ours.default) != plain(default) and not (default == "???" and ours.default is REQUIRED):
                yield f"{live.name}.{name}: default {ours.default!r} for {default!r}"


def compare(module_names):
    schemas, counts, found = SourceSchemas(SourceIndex(KNOWN_PACKAGES, is_strict=True)), Counter(), []
    for module in map(importlib.import_module, module_names):
        source = schemas.index.read(module.__file__)
        for name, cls in inspect.getmembers(module, is_section_class):
            if cls.__module__ == module.__name__ and len(source.definitions.get(name, [])) == 1:
                read = schemas.schema(source.definitions[name][0])
                counts["classes"] += 1
                if isinstance(read, Section):
                    counts["read"] += 1
                    counts["closed"] += not read.is_open
                    found += differences(Catalog(dict).section(cls), read, counts)
    return found, counts


MODULES = {
    "dataclasses": [
        "transformers.training_args",
        "transformers.training_args_seq2seq",
        "accelerate.utils.dataclasses",
        "hydra.conf",
        "huggingface_hub.hf_api",
        "setpoint.tools.examples.settings",
    ],
    "pydantic": [
        "fastapi.openapi.models",
        "mlflow.types.chat",
        "mlflow.types.responses_helpers",
        "ray.dashboard.modules.job.pydantic_models",
    ],
    "attrs": ["jsonschema._types", "aiohttp.tracing", "aiohttp.client", "aiohttp.client_reqrep", "aiohttp.helpers"],
    "TypedDict": ["pydantic_core.core_schema", "transformers.processing_utils"],
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", MODULES)
def test_the_classes_of_real_packages(kind):
    for name in MODULES[kind]:
        pytest.importorskip(name)
    found, counts = compare(MODULES[kind])
    assert found == []
    assert counts["read"] >= 0.9 * counts["classes"] > 0
    assert counts["known types"] >= 0.25 * counts["fields"]
    assert counts["known defaults"] > 0


def test_a_parser_from_source_is_the_live_one():
    """torchrun's, in which most arguments have an action of their own."""
    run = pytest.importorskip("torch.distributed.run")
    schemas, counts = SourceSchemas(SourceIndex(KNOWN_PACKAGES, is_strict=True)), Counter()
    read = schemas.schema(schemas.index.read(run.__file__).definitions["get_args_parser"][0])
    assert list(differences(Catalog(ParserSchema(run.get_args_parser(), requires=False)).root, read, counts)) == []
    assert counts["fields"] > 20


SAMPLE = """\
import argparse, enum, pathlib, typing as t
from dataclasses import InitVar, dataclass, field
import attrs, pydantic
from setpoint import Secret

SIZES = (1, 2)
Rate = t.NewType("Rate", float)
Pair = tuple[int, int]

class Mode(enum.StrEnum):
    FAST = enum.auto()
    SLOW = "lazy"

@dataclass
class Base:
    shared: t.ClassVar[int] = 1
    path: "pathlib.Path | None" = None
    width: int = 2 * 64

class Plain(Base):
    no_field: int = 1

@dataclass(kw_only=True)
class Data(Plain):
    needed: Rate
    width: float = -1.5
    sizes: Pair = SIZES
    mode: Mode = Mode.SLOW
    names: t.Optional[t.Dict[str, t.Sequence[int]]] = field(default_factory=lambda: {"a": [1]})
    hidden: int = field(init=False, default=0)
    seed: InitVar[int] = 0
    kind: str = field(default="a", metadata={"choices": ["a", "b"]})
    pin: t.Annotated[str, Secret] = ""
    level: t.Literal[1, "max", None] = None

@attrs.define
class Attrs:
    _private: int = 1
    renamed: bool = attrs.field(default=True, alias="other")

class Keys(t.TypedDict, total=False):
    a: t.Required[int]
    b: list[str]

class Model(pydantic.BaseModel):
    _cache: int = 0
    count: pydantic.PositiveInt = pydantic.Field(3, le=9)
    token: pydantic.SecretStr | None = None

def add_more(group):
    group.add_argument("--quiet", action="store_true")

def make_parser():
    parser = argparse.ArgumentParser()
    parser.add_argument("-b", "--batch-size", type=int, default=8, help="How many.")
    parser.add_argument("--betas", type=float, nargs=2, dest="moments")
    parser.add_argument("--size", type=int, choices=SIZES)
    parser.add_argument("--amp", action=argparse.BooleanOptionalAction)
    add_more(parser)
    return parser
"""


@pytest.mark.parametrize("name", ["Data", "Attrs", "Keys", "Model", "make_parser"])
def test_each_form_is_read_in_full(write, name):
    path = write("sample_forms.py", SAMPLE)
    live = find_schema(f"{path}:{name}")
    live = Catalog(live if isinstance(live, type) else ParserSchema(live, requires=False)).root
    schemas, counts = SourceSchemas(SourceIndex(KNOWN_PACKAGES, is_strict=True)), Counter()
    read = schemas.schema(schemas.index.read(path).definitions[name][0])
    assert not read.is_open
    assert list(differences(live, read, counts)) == []
    assert counts["known types"] == len(live.fields)
    assert read.computed == live.computed


@pytest.mark.parametrize(
    "text",
    [
        "A = B\nB = A\n@dataclass\nclass Odd:\n    a: A = A",
        "Json = int | list['Json']\n@dataclass\nclass Odd:\n    a: Json = 1 / 0",
        "@dataclass\nclass Odd(Odd):\n    a: 'Odd | not valid' = [*a]",
        "A0 = [1, 1]\n"
        + "".join(f"A{n + 1} = [A{n}, A{n}]\n" for n in range(40))
        + "@dataclass\nclass Odd:\n    a: list = A40",
    ],
)
def test_source_that_leads_nowhere(write, text):
    schemas = SourceSchemas(SourceIndex(KNOWN_PACKAGES, is_strict=True))
    read = schemas.schema(schemas.index.read(write("odd.py", text)).definitions["Odd"][0])
    assert read.fields["a"].default is OMITTED
