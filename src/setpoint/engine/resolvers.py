"""The resolvers that every config has."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from setpoint.diagnostics.limits import PastLimit
from setpoint.engine.run_place import FOLDER_VARIABLE
from setpoint.formats.templates import Resolution, Template

if TYPE_CHECKING:
    from setpoint.engine.interpolation import Interpolator

Resolver = Callable[["Interpolator", Resolution], Any]


class Unresolvable(Exception):
    """A resolver has no answer. The message continues a sentence that starts with the call."""

    def __init__(self, problem: str, help: str | None = None) -> None:
        super().__init__(problem)
        self.help = help


class KnownOnlyAtLaunch(Unresolvable):
    """The program, its environment or its own resolver may yet have one."""


def arguments(call: Resolution, least: int, most: int, usage: str) -> list[Any]:
    if not least <= len(call.arguments) <= most:
        remedy = f"write `${{{call.name}:{usage}}}`, with quotes around text that has a comma"
        raise Unresolvable(f"has {len(call.arguments)} arguments", remedy)
    return call.arguments


def as_text(interpolator: Interpolator, argument: Any) -> str:
    """An argument as it was typed: `3.10` stays `3.10`."""
    quoted = Template(argument.parts, quoted=True) if isinstance(argument, Template) else argument
    return interpolator.text_of(interpolator.evaluate(quoted))


def _env(interpolator: Interpolator, call: Resolution) -> str | None:
    name, *default = arguments(call, 1, 2, "NAME,default")
    name = as_text(interpolator, name)
    if name == FOLDER_VARIABLE and interpolator.run and interpolator.run.is_own:
        interpolator.current.uses_run_folder = True
        return interpolator.run.folder
    read = interpolator.run.answers.variable if interpolator.run and interpolator.run.is_own else os.environ.get
    if name.isprintable() and (found := read(name)) is not None:
        return found
    if not default:
        remedy = f"set it, or give a default: `${{{call.name}:{name},VALUE}}`"
        raise KnownOnlyAtLaunch(f"needs the variable `{name}`, which is not set", remedy)
    [fallback] = default
    if (value := interpolator.evaluate(fallback)) is None:
        return None
    # Only plain text is read a second time: for nested defaults that would double the work at each level.
    is_plain = isinstance(fallback, Template) and all(isinstance(part, str) for part in fallback.parts)
    return as_text(interpolator, fallback) if is_plain else interpolator.text_of(value)


def _eval(interpolator: Interpolator, call: Resolution) -> Any:
    from setpoint.formats.evaluator import EvaluationError, EvaluationLimit, Evaluator

    [expression] = arguments(call, 1, 1, "'EXPRESSION'")
    try:
        return interpolator.cache.setdefault("eval", Evaluator()).evaluate(as_text(interpolator, expression))
    except EvaluationLimit as error:
        raise PastLimit(str(error), interpolator.current.node) from None
    except EvaluationError as error:
        raise KnownOnlyAtLaunch(f"cannot be evaluated: {error}", error.help) from None


def _run(interpolator: Interpolator, call: Resolution) -> str:
    if as_text(interpolator, *arguments(call, 1, 1, "dir")) != "dir":
        raise Unresolvable("is not known", "the run's folder is `${run:dir}`")
    folder = interpolator.run.folder if interpolator.run else os.environ.get(FOLDER_VARIABLE) or None
    if folder is None:
        raise Unresolvable("needs a run's folder, but this launch has none", 'pass `run_dir="runs"` to `cli` or `load`')
    interpolator.current.uses_run_folder = True
    return folder


STANDARD: dict[str, Resolver] = {"env": _env, "oc.env": _env, "eval": _eval, "run": _run}
