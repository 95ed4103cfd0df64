"""The resolvers that Hydra and OmegaConf provide."""

from __future__ import annotations

import datetime
import os
import sys
import time
from typing import Any

from setpoint.diagnostics.report import Fatal, Report
from setpoint.dialects.hydra.override_names import resolved_dirname
from setpoint.dialects.hydra.scalars import read_scalar
from setpoint.dialects.hydra.store import nodes_of
from setpoint.engine.interpolation.resolvers import (
    STANDARD,
    Evaluation,
    KnownOnlyAtLaunch,
    Resolver,
    Unresolvable,
    arguments,
    as_text,
    eval_as_text,
)
from setpoint.formats.directives import NO_DIRECTIVES
from setpoint.formats.files import FilesInMemory
from setpoint.formats.nodes import MappingNode, Node, SequenceNode, dotted
from setpoint.formats.templates import Resolution, Template, parse_argument, parse_template
from setpoint.schema.shapes import REQUIRED


def _select(evaluation: Evaluation, call: Resolution) -> Any:
    key, *default = arguments(call, 1, 2, "KEY,default")
    fallback = evaluation.evaluate(default[0]) if default else None  # a broken default fails even when unused
    value = evaluation.reference(as_text(evaluation, key), call, optional=True)
    return fallback if value is REQUIRED else value


def _env(evaluation: Evaluation, call: Resolution) -> Any:
    """The default is read as a value and then written as text, so `1e3` gives `1000.0`."""
    name, *default = arguments(call, 1, 2, "NAME,default")
    if default and (value := evaluation.evaluate(default[0])) is not None:
        default = [Template([evaluation.text_of(value)], quoted=True)]
    elif default:
        default = [Template(["null"])]
    return STANDARD["oc.env"](evaluation, call._replace(arguments=[name, *default]))


def _decode(evaluation: Evaluation, call: Resolution) -> Any:
    text = evaluation.evaluate(*arguments(call, 1, 1, "TEXT"))
    if text is None:
        return None
    if not isinstance(text, str):
        raise Unresolvable("is given a value that is not text", "use the value as it is, or put it in quotes")
    argument = parse_argument(text)
    if isinstance(argument, Template) and not argument.quoted and text != text.strip():  # outer spaces count as text
        before, after = text[: len(text) - len(text.lstrip())], text.lstrip()[len(text.strip()) :]
        argument = Template([before, *argument.parts, after], quoted=True)
    return evaluation.evaluate(argument)


def _now(evaluation: Evaluation, call: Resolution) -> str:
    pattern = as_text(evaluation, *arguments(call, 1, 1, "%Y-%m-%d"))
    started = (evaluation.run and evaluation.run.started) or evaluation.cache.setdefault("now", time.time())
    try:
        return datetime.datetime.fromtimestamp(started).strftime(pattern)
    except (ValueError, OverflowError, OSError):
        raise Unresolvable("is not a valid format for a time") from None


def _hydra(evaluation: Evaluation, call: Resolution) -> Any:
    key = as_text(evaluation, *arguments(call, 1, 1, "runtime.cwd"))
    value = evaluation.reference("hydra." + ("run.dir" if key == "runtime.output_dir" else key), call, optional=True)
    if value is REQUIRED:
        remedy = f"give it yourself: `hydra.{key}=VALUE`"
        raise KnownOnlyAtLaunch("is known only while Hydra itself runs the program", remedy)
    return os.path.abspath(str(value)) if key == "runtime.output_dir" else value


def _override_dirname(evaluation: Evaluation, call: Resolution) -> str:
    given = evaluation.each(arguments(call, 0, 1, "{kv_sep: '-', item_sep: /, exclude_keys: [seed]}"))
    settings = given[0] if given else None
    if settings is None:
        settings = evaluation.reference("hydra.job.config.override_dirname", call, optional=True)
    words = evaluation.reference("hydra.overrides.task", call)

    def resolve(text: str) -> str:
        return evaluation.text_of(evaluation.evaluate(parse_template(text), typed=False))

    def apply(name: str, text: str) -> str:
        return evaluation.text_of(evaluation.evaluate(call._replace(name=name, arguments=[Template([text], True)])))

    try:
        return resolved_dirname(words, {} if settings is REQUIRED else settings, resolve, apply)
    except TypeError as error:
        raise Unresolvable(str(error)) from None


def _coerce(evaluation: Evaluation, call: Resolution) -> Any:
    from setpoint.dialects.hydra.coercion import coerced

    kind, value = arguments(call, 2, 2, "int,VALUE")
    return coerced(as_text(evaluation, kind), evaluation.evaluate(value))


def _of_mapping(part: str) -> Resolver:
    def resolver(evaluation: Evaluation, call: Resolution) -> list[Any]:
        value = evaluation.reference(as_text(evaluation, *arguments(call, 1, 1, "KEY")), call)
        if not isinstance(value, dict):
            raise Unresolvable("does not name a mapping")
        return list(getattr(value, part)())

    return resolver


def _create(evaluation: Evaluation, call: Resolution) -> Any:
    """Text in the new container is read for references again."""
    value, work = evaluation.evaluate(*arguments(call, 1, 1, "[1,2]")), evaluation.current
    if value is None:
        return None
    root: Node | None = nodes_of(value, work.node)
    if isinstance(value, str):
        try:
            files = FilesInMemory({"text.yaml": value})
            root = files.parse("text.yaml", NO_DIRECTIVES, Report(), scalars=read_scalar).root
        except Fatal:
            raise Unresolvable("is given text that is not YAML") from None
        if not isinstance(root, MappingNode | SequenceNode):
            return {value: None} if root else {}
    if not isinstance(root, MappingNode | SequenceNode):
        raise Unresolvable("is given no list, mapping or YAML text")
    return evaluation.value_of(root)


def _deprecated(evaluation: Evaluation, call: Resolution) -> Any:
    key, *message = (as_text(evaluation, argument) for argument in arguments(call, 1, 2, "NEW_KEY,message"))
    work = evaluation.current
    text = message[0] if message else "`$OLD_KEY` is deprecated; use `$NEW_KEY`"
    if len(evaluation.chain) > 1:  # nothing says that the program reads the key, but another value does
        work.report.warn("renamed-key", text.replace("$OLD_KEY", dotted(work.path)).replace("$NEW_KEY", key), work.node)
    return evaluation.reference(key, call)


def python_version(level: str = "minor") -> str | None:
    count = {"major": 1, "minor": 2, "micro": 3}.get(level)
    return ".".join(map(str, sys.version_info[:count])) if count else None


def _python_version(evaluation: Evaluation, call: Resolution) -> str | None:
    return python_version(*(as_text(evaluation, level) for level in arguments(call, 0, 1, "minor")))


PROVIDED: dict[str, Resolver] = {
    "oc.env": _env,
    "oc.select": _select,
    "oc.decode": _decode,
    "oc.coerce": _coerce,
    "oc.create": _create,
    "oc.deprecated": _deprecated,
    "oc.dict.keys": _of_mapping("keys"),
    "oc.dict.values": _of_mapping("values"),
    "now": _now,
    "hydra": _hydra,
    "hydra_override_dirname": _override_dirname,
    "python_version": _python_version,
}


def resolvers() -> dict[str, Resolver]:
    """With those that the program has registered with OmegaConf."""
    if "omegaconf" not in sys.modules:
        return {"eval": eval_as_text} | PROVIDED
    from setpoint.dialects.hydra.registered import registered

    return {"eval": eval_as_text} | registered() | PROVIDED
