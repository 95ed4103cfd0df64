"""`flatten` and `to_env`: a nested config as one dict, or as variables."""

from __future__ import annotations

import json
from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import is_dataclass
from typing import Any, TypeVar, overload

from setpoint.api.argparse.flat_fields import settings_of
from setpoint.api.argparse.kept_fields import can_be_field, with_fields
from setpoint.api.argparse.namespaces import read_namespace, without_records
from setpoint.api.resolved import Resolved
from setpoint.api.saving.given_configs import snapshot_of
from setpoint.api.saving.reruns import read_back
from setpoint.api.saving.snapshots import Snapshot
from setpoint.diagnostics.hints import listed
from setpoint.diagnostics.report import Report
from setpoint.diagnostics.spans import DEFAULT, Span
from setpoint.engine.construct import Constructor
from setpoint.engine.result import Result
from setpoint.formats.nodes import WORD, KeyPath, MappingNode, ScalarNode, ValueNode, dotted
from setpoint.formats.templates import escaped
from setpoint.formats.untyped import is_null, is_quoted, read_untyped
from setpoint.output.yaml_text import scalar
from setpoint.schema.catalog import Catalog, catalog_of
from setpoint.schema.comparison import equal, mismatches
from setpoint.schema.encoder import Encoder, Name, Opaque, has_secret, section_for, stored_values, target_names
from setpoint.schema.queries import class_name, is_secret, sections_of
from setpoint.schema.sections import Draft
from setpoint.schema.shapes import CLASS_KEY, FAILED, UNTYPED, Leaf, Shape, is_optional
from setpoint.values.trees import contains, part_at

T = TypeVar("T")


@overload
def flatten(config: object, /, *, keep: bool = ...) -> dict[str, Any]: ...
@overload
def flatten(config: object, onto: Callable[..., T], /, *, keep: bool = ...) -> T: ...
def flatten(config: object, onto: Callable[..., Any] | None = None, /, *, keep: bool = False) -> Any:
    """The values of a nested config, under their own names, without those of their sections.

    Args:
        config: An instance of a schema, a mapping, or a `Resolved`.
        onto: A schema to fill and return in place of the dict. It takes the values that it has fields for.
        keep: Also keep the other values, and expand a field that holds a Namespace. For a dataclass, they are fields
            of a subclass. Any other class gets them as attributes, and so does a pickle.

    Raises:
        ConfigError: If two values of one name differ, or if the values do not fit `onto`.
    """
    snapshot = snapshot_of(config)
    catalog = snapshot.catalog
    value = config.value if isinstance(config, Resolved) else config
    values: dict[KeyPath, Any] = {}
    shapes: dict[KeyPath, Shape] = {}
    for path, leaf, shape in _leaves(value, catalog.root, catalog, flat=True):
        shapes[path] = shape
        if keep and isinstance(leaf, Namespace):
            values |= {(*path, name): item for name, item in vars(without_records(leaf)).items()}
        else:
            values[path] = leaf
    if onto is None:
        return _by_name(values, config, catalog)
    target = catalog_of(onto)
    names = {path[-1] for path in settings_of(target)}
    flat = _by_name({path: leaf for path, leaf in values.items() if keep or path[-1] in names}, config, catalog)
    program, record, _ = read_namespace(onto, Namespace(**{name: flat[name] for name in flat if name in names}), {})
    filled = program.deliver(record.load(program.loader))
    declared = {name for section in sections_of(target.root) for name in (*section.fields, *section.computed)}
    kept = {name: leaf for name, leaf in flat.items() if name not in names and name not in declared}
    if not kept:
        return filled
    masked = snapshot.encoded(())
    secrets = {path[-1] for path in values if has_secret(part_at(masked, path)) or is_secret(shapes.get(path, UNTYPED))}
    if not isinstance(filled, Resolved):
        return _with_values(filled, kept, secrets)
    filled.value = _with_values(filled.value, kept, secrets)
    return filled


def _by_name(values: dict[KeyPath, Any], config: object, catalog: Catalog) -> dict[str, Any]:
    paths: dict[str, list[KeyPath]] = {}
    for path in values:
        paths.setdefault(path[-1], []).append(path)
    report = Report()
    for name, (first, *others) in paths.items():
        if not all(equal(values[first], values[other], catalog) for other in others):
            message = f"{listed(map(dotted, paths[name]))} have one flat name, `{name}`, but different values"
            origins = {
                path: snapshot_of(config).history.origin(path) for path in paths[name] if type(config) is Resolved
            }
            notes = [f"`{dotted(path)}` is from {origin}" for path, origin in origins.items() if origin]
            report.error("duplicate-key", message, None, "make them equal, or rename one", notes)
    report.check()
    return {name: values[first] for name, (first, *_) in paths.items()}


def _with_values(filled: Any, values: dict[str, Any], secrets: set[str]) -> Any:
    """As fields where that can be, and otherwise as attributes."""
    fields = {name: value for name, value in values.items() if is_dataclass(filled) and can_be_field(name)}
    _attach(filled, {name: value for name, value in values.items() if name not in fields})
    if fields:
        filled = with_fields(filled, fields, secrets)
        _attach(filled, fields)
    return filled


def _attach(filled: Any, values: dict[str, Any]) -> None:
    """A frozen class takes the values too."""
    report = Report()
    for name, value in values.items():
        try:
            if isinstance(filled, dict):
                dict.__setitem__(filled, name, value)
            else:
                object.__setattr__(filled, name, value)
        except AttributeError:
            message = f"`{name}` cannot be kept, since a `{type(filled).__name__}` takes no such attribute"
            report.error("unknown-key", message, None, "give the class a field of that name, or leave out `keep=`")
    report.check()


def to_env(config: object, prefix: str, /) -> dict[str, str]:
    """Variables from which `load(Schema, env_prefix=prefix)` gives an equal config. Secrets are in them, unmasked.

    Args:
        config: An instance of a schema, a mapping, or a `Resolved`.
        prefix: What each name starts with, such as `TRAIN_`.

    Raises:
        ConfigError: If a value would not read back from a variable.
    """
    if not prefix.strip("_") or "=" in prefix:
        raise ValueError(f"the prefix must be the start of a variable's name, such as `TRAIN_`, not {prefix!r}")
    snapshot = snapshot_of(config)
    catalog, encoder = snapshot.catalog, Encoder(snapshot.catalog, masks=False, named=snapshot.named_sections)

    def encoded(draft: Any) -> Iterator[tuple[KeyPath, Any, Shape]]:
        for path, leaf, shape in _leaves(draft, catalog.root, catalog):
            yield path, encoder.encode(leaf, shape, path), shape

    leaves = list(encoded(snapshot.result.draft))
    defaults = {path: plain for path, plain, _ in encoded(_read_back(snapshot, {}).draft)}
    # A section inside a list or a dict has its class in the text of that value.
    sections = {path[:end] for path, _, _ in leaves for end in range(len(path))} & snapshot.named_sections
    variables = {_name((*path, CLASS_KEY)): class_name(snapshot.sections[path]) for path in sorted(sections)}
    for path, plain, shape in leaves:
        # The child's own default must supply a value that has no spelling. A name might not be allowed there.
        if not (contains(plain, Opaque) or (contains(plain, Name) and equal(plain, defaults.get(path), catalog))):
            variables[_name(path)] = _word(plain, shape)
    found = {path: plain for path, plain, _ in encoded(_read_back(snapshot, variables).draft)}
    report = Report()
    if changed := _changed_again(snapshot, variables):  # the child's own default may have the arguments
        variables = {name: text for name, text in variables.items() if name not in map(_name, changed)}
        for path in changed if _changed_again(snapshot, variables) else ():
            message = f"`{dotted(path) or 'the config'}` comes from an instance, and its class would change it again"
            report.error("invalid-value", message, None, "give a `Resolved` whose presets are mappings")
    for path, wanted, _ in leaves:
        name = _name(path)
        is_same = path in found and equal(found[path], wanted, catalog)
        if not is_same or "=" in name or "\0" in name + variables.get(name, ""):
            message = f"`{dotted(path)}` would not read back from a variable as the same value"
            report.error("invalid-value", message, None, "hand the child a file instead")
    report.check()
    return {prefix.removesuffix("_") + name: text for name, text in variables.items()}


def _changed_again(snapshot: Snapshot, variables: dict[str, str]) -> list[KeyPath]:
    """The fields of instances to which a child would apply `__post_init__` a second time."""
    child = _read_back(snapshot, variables)
    found = mismatches(snapshot.result.draft, child.draft, snapshot.catalog, Constructor(child.decoded).make)
    rebuilt = [change for change in found if change.rebuilt is not None]
    return [change.path for change in rebuilt if change.right is FAILED or type(change.left) is type(change.right)]


def _name(path: KeyPath) -> str:
    """A variable's name without its prefix."""
    return "_" + "__".join(path).upper()


def _is_tree(value: object) -> bool:
    return hasattr(type(value), "items") and hasattr(type(value), "__getitem__")


def _leaves(
    value: Any, shape: Shape, catalog: Catalog, path: KeyPath = (), *, flat: bool = False
) -> Iterator[tuple[KeyPath, Any, Shape]]:
    """Each value that is not a section. Where there is a schema, a dict that it declares is one value."""
    section = value.section if isinstance(value, Draft) else section_for(type(value), shape, catalog)
    fields: dict[Any, Any] = {}
    if any(isinstance(option, Leaf) and option.holds(value) for option in shape.alternatives()):
        pass  # a class with a codec of the program's own
    elif section is not None and section.inline and path and not flat:
        pass  # the inline field has no key of its own, so the section is written as a whole
    elif isinstance(value, Draft):
        fields = value.values
    elif section is not None:
        fields = stored_values(value, section)
        fields |= {name: getattr(value, name) for name in sorted(section.computed) if flat and hasattr(value, name)}
    elif _is_tree(value) and (not path or catalog.root is UNTYPED or sections_of(shape)):
        fields, section = dict(value.items()), next(iter(sections_of(shape)), None)
    if path and not fields:
        yield path, value, shape
    for key, item in fields.items():
        inner = ((section or shape).child(str(key)) or (key, UNTYPED))[1]
        yield from _leaves(item, inner, catalog, (*path, str(key)), flat=flat)


def _word(plain: Any, shape: Shape) -> str:
    """A typed field takes text as it is, quotes and all, so they go only where the text could be taken for more."""
    if not isinstance(plain, str):
        return _inline(plain)
    word, options = ScalarNode(plain, WORD, DEFAULT), list(shape.alternatives())
    if len(options) == 1 and isinstance(options[0], Leaf):
        doubtful = is_null(word) and is_optional(shape)
    else:
        doubtful = read_untyped(word) != plain or plain.lstrip().startswith(("[", "{", "("))
    quoted = (quote + plain + quote for quote in "\"'" if doubtful)
    return escaped(next(filter(is_quoted, quoted), plain))


def _inline(plain: Any) -> str:
    if isinstance(plain, dict):
        return "{" + ", ".join(f"{_key(key)}: {_inline(item)}" for key, item in plain.items()) + "}"
    if isinstance(plain, list):
        return "[" + ", ".join(map(_inline, plain)) + "]"
    return _key(escaped(plain) if isinstance(plain, str) else plain)


def _key(plain: Any) -> str:
    return json.dumps(plain, ensure_ascii=False) if isinstance(plain, str) else scalar(plain)


def _read_back(snapshot: Snapshot, variables: dict[str, str]) -> Result:
    """What a child would decode. Without a schema it learns the keys from its files, for which the config stands in."""
    if snapshot.catalog.root is UNTYPED:
        return read_back(snapshot.result, variables=variables, defaults=ValueNode(snapshot.result.draft, Span(DEFAULT)))
    # The targets' packages are imported already, and the child makes its own checks.
    packages = [name.partition(".")[0] for name in target_names(snapshot.revealed)]
    return read_back(
        snapshot.result, variables=variables, allow_targets=packages, defaults=MappingNode({}, {}, DEFAULT)
    )
