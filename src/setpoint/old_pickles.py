"""Opens the pickles of format 1, which name private classes and hold their slots."""

from __future__ import annotations

from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_MODULES = {
    "setpoint.tree": (),
    "setpoint.tree.config": ("Config",),
    "setpoint.tree.tagged": ("Tagged",),
    "setpoint.schema.targets": ("Target",),
    "setpoint.tree.nodes": ("Node", "Scalar", "Sequence", "Mapping", "TaggedNode", "Value"),
    "setpoint.diagnostics.source": ("Source", "Place"),
    "setpoint.schema.markers": ("Env", "Inline", "Secret"),
    "setpoint.schema.renames": ("Renamed",),
    "setpoint.schema.joined_sections": (),
    "setpoint.api.building": ("Registry",),
    "setpoint.hydra": (),
    "setpoint.hydra.scalars": ("read_scalar",),
}


class _Slots:
    """Takes the place of any private object, and keeps its slots as attributes."""


class _Loader:
    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        for name in _MODULES.get(module.__name__, ()):
            setattr(module, name, getattr(import_module("setpoint"), name, _Slots))
        if module.__name__ == "setpoint.schema.joined_sections":
            vars(module)["_Arguments"] = None  # it stood for the owner of a tuple of schemas, which has none


def find_spec(name: str) -> ModuleSpec | None:
    """A module with the names that such a pickle asks for, where that module is gone."""
    loader: Any = _Loader()
    return ModuleSpec(name, loader, is_package=True) if name in _MODULES else None


def upgraded(slots: dict[str, Any]) -> dict[str, Any]:
    """The slots of a `Config` or a `Target`, as the state that each has today."""
    state = {name.removeprefix("_"): value for name, value in slots.items()}
    state["place"] = _place(state["place"])
    if "places" in state:
        state["places"] = {key: (_place(at_key), _place(at)) for key, (at_key, at) in state["places"].items()}
    return state


def _place(node: Any) -> tuple[Any, ...] | None:
    if node is None:
        return None
    written = [_place(item) for item in node.items] if hasattr(node, "items") else getattr(node, "text", None)
    return node.source.name, node.line, node.column, written
