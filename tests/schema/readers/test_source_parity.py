"""The source reader is held to the live one, on the real classes of installed packages."""

import importlib
import inspect
from collections import Counter
from enum import Enum

import pytest

from setpoint.pysource.index import SourceIndex
from setpoint.schema.catalog import Catalog
from setpoint.schema.queries import is_secret
from setpoint.schema.readers.dispatch import is_section_class
from setpoint.schema.readers.source.annotations import KNOWN_PACKAGES
from setpoint.schema.readers.source.schemas import SourceSchemas
from setpoint.schema.sections import Section, Variants
from setpoint.schema.shapes import OMITTED, REQUIRED, UNTYPED, Items, Keyed, Leaf, Unreadable, is_optional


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
    if not read.is_open and (live.is_open or live.fields.keys() != read.fields.keys()):
        yield f"{live.name}: fields {live.fields.keys() ^ read.fields.keys()}"
    for name in live.fields.keys() & read.fields.keys():
        ours, theirs = read.fields[name], live.fields[name]
        said, true = outline(ours.shape), outline(theirs.shape)
        counts["fields"] += 1
        counts["known types"] += said == true != "?"
        has_computed_choices = said == "str" and true.startswith("[")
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


@pytest.mark.parametrize("kind", MODULES)
def test_the_classes_of_real_packages(kind):
    for name in MODULES[kind]:
        pytest.importorskip(name)
    found, counts = compare(MODULES[kind])
    assert found == []
    assert counts["read"] >= 0.9 * counts["classes"] > 0
    assert counts["known types"] >= 0.25 * counts["fields"]
    assert counts["known defaults"] > 0
