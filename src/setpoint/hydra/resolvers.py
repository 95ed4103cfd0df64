"""The resolvers that Hydra and OmegaConf provide."""

from __future__ import annotations

import datetime
import os
from typing import TYPE_CHECKING, Any

from setpoint.resolve.resolvers import Resolver, Unresolvable, arguments, as_text
from setpoint.schema.shapes import REQUIRED
from setpoint.tree.templates import Resolution, parse_argument

if TYPE_CHECKING:
    from setpoint.resolve.interpolation import Interpolator


def _select(interpolator: Interpolator, call: Resolution) -> Any:
    key, *default = arguments(call, 1, 2, "KEY,default")
    value = interpolator.reference(as_text(interpolator, key), call, optional=True)
    return value if value is not REQUIRED else interpolator.evaluate(default[0]) if default else None


def _decode(interpolator: Interpolator, call: Resolution) -> Any:
    text = interpolator.evaluate(*arguments(call, 1, 1, "TEXT"))
    return interpolator.evaluate(parse_argument(text)) if isinstance(text, str) else text


def _now(interpolator: Interpolator, call: Resolution) -> str:
    pattern = as_text(interpolator, *arguments(call, 1, 1, "%Y-%m-%d"))
    try:
        return str(interpolator.state.setdefault("now", datetime.datetime.now()).strftime(pattern))
    except ValueError:
        raise Unresolvable("is not a valid format for a time") from None


def _hydra(interpolator: Interpolator, call: Resolution) -> Any:
    key = as_text(interpolator, *arguments(call, 1, 1, "runtime.cwd"))
    value = interpolator.reference("hydra." + ("run.dir" if key == "runtime.output_dir" else key), call, optional=True)
    if value is REQUIRED:
        remedy = f"give it yourself: `hydra.{key}=VALUE`"
        raise Unresolvable("is known only while Hydra itself runs the program", remedy)
    return os.path.abspath(str(value)) if key == "runtime.output_dir" else value


def _of_mapping(part: str) -> Resolver:
    def resolver(interpolator: Interpolator, call: Resolution) -> list[Any]:
        value = interpolator.reference(as_text(interpolator, *arguments(call, 1, 1, "KEY")), call)
        if not isinstance(value, dict):
            raise Unresolvable("does not name a mapping")
        return list(getattr(value, part)())

    return resolver


RESOLVERS: dict[str, Resolver] = {
    "oc.select": _select,
    "oc.decode": _decode,
    "oc.dict.keys": _of_mapping("keys"),
    "oc.dict.values": _of_mapping("values"),
    "now": _now,
    "hydra": _hydra,
}
