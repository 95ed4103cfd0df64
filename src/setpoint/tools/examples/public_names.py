"""Which functions and classes are public, and which of them lack an example."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from types import BuiltinFunctionType, FunctionType

from setpoint.tools.examples.live_objects import has_type, namespace, string_attribute, unwrap
from setpoint.tools.examples.model import Block, BlockResult, Passage, Problem

_TESTS = re.compile(r"tests?|conftest|test_\w+|\w+_test")

Named = tuple[str, str, object]  # a dotted name, its module and its value


def public_objects(modules: Mapping[str, object]) -> Iterator[Named]:
    """What `__all__` lists. Without one, what a public module defines or a public package takes from its modules."""
    for name, module in modules.items():
        if not all(_is_open(part) and not _TESTS.fullmatch(part) for part in name.split(".")):
            continue
        members = namespace(module)
        listed = members.get("__all__")
        for key, value in list(members.items()):
            home = string_attribute(unwrap(value)[-1], "__module__")
            if has_type(listed, (list, tuple)):
                is_public = key in listed  # type: ignore[operator]
            else:
                is_public = _is_open(key) and f"{home}.".startswith(f"{name}.")
            if is_public and _is_api(value):
                yield f"{name}.{key}", name, value


def missing_examples(
    objects: list[Named], passage_of: Callable[[str, str, object], Passage], has_example: Callable[[Passage], bool]
) -> Iterator[tuple[Named, BlockResult]]:
    """An example in a class's docstring stands for its methods. Without one there, each method needs its own."""
    seen: set[int] = set()
    for name, module, value in objects:
        if id(value) in seen:
            continue
        seen.add(id(value))
        if has_example(passage := passage_of(name, module, value)):
            continue
        members = dict(namespace(value)) if has_type(value, type) else {}
        if "__init__" in members and has_example(passage_of(f"{name}.__init__", module, members["__init__"])):
            continue
        methods = [(f"{name}.{key}", module, each) for key, each in members.items() if _is_open(key) and _is_api(each)]
        lacking = [(method, each) for method in methods if not has_example(each := passage_of(*method))]
        if len(lacking) == len(methods):
            lacking = [((name, module, value), passage)]
        yield from ((named, _missing(each)) for named, each in lacking)


def _is_open(key: object) -> bool:
    return not str(key).startswith("_")


def _is_api(value: object) -> bool:
    """Whether it is a function or a class that needs an example. An exception needs none."""
    inner = unwrap(value)[-1]
    is_code = has_type(inner, (type, FunctionType, BuiltinFunctionType)) and not has_type(value, property)
    return is_code and not (has_type(inner, type) and issubclass(inner, BaseException))  # type: ignore[arg-type]


def _missing(passage: Passage) -> BlockResult:
    path, line, _ = passage.definition or (passage.path, 0, 0)
    remedy = "add one to its docstring, or leave it out with `exclude`"
    problem = Problem("missing-example", "it is public, and has no example", line, help=remedy, path=path)
    return BlockResult(Block(passage, 1, line, ()), "nocode", problems=[problem])
