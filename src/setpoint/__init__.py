"""Configure ML training from documented dataclasses, layered files and flags.

The names in `__all__` are the public surface. Every module below this one is private.
"""

import typing as _typing

__all__ = [
    "Config",
    "ConfigError",
    "Diagnostic",
    "Env",
    "Inline",
    "Invalid",
    "Origin",
    "Registry",
    "Renamed",
    "Resolved",
    "Secret",
    "Tagged",
    "Target",
    "Tuned",
    "add_arguments",
    "build",
    "check_docs",
    "cli",
    "diff",
    "dump",
    "flatten",
    "from_namespace",
    "load",
    "removed",
    "save",
    "template",
    "to_env",
]

# Each name is imported on first use, so that a program pays only for what it calls.
_LAZY = {
    "api.argparse_bridge": ("add_arguments", "from_namespace"),
    "api.building": ("Registry", "build"),
    "api.entry": ("cli", "load"),
    "api.resolved": ("Resolved",),
    "diagnostics.model": ("ConfigError", "Diagnostic", "Invalid", "Origin"),
    "schema.markers": ("Env", "Inline", "Secret"),
    "api.flattening": ("flatten", "to_env"),
    "api.comparing": ("diff",),
    "api.saving": ("dump", "save"),
    "api.templating": ("template",),
    "lint.live": ("check_docs",),
    "schema.renames": ("Renamed", "removed"),
    "schema.targets": ("Target",),
    "tuned.marker": ("Tuned",),
    "tree.config": ("Config",),
    "tree.tagged": ("Tagged",),
}

if _typing.TYPE_CHECKING:
    from setpoint import tuned as tuned
    from setpoint.api.argparse_bridge import add_arguments, from_namespace
    from setpoint.api.building import Registry, build
    from setpoint.api.comparing import diff
    from setpoint.api.entry import cli, load
    from setpoint.api.flattening import flatten, to_env
    from setpoint.api.resolved import Resolved
    from setpoint.api.saving import dump, save
    from setpoint.api.templating import template
    from setpoint.diagnostics.model import ConfigError, Diagnostic, Invalid, Origin
    from setpoint.lint.live import check_docs
    from setpoint.schema.markers import Env, Inline, Secret
    from setpoint.schema.renames import Renamed, removed
    from setpoint.schema.targets import Target
    from setpoint.tree.config import Config
    from setpoint.tree.tagged import Tagged
    from setpoint.tuned.marker import Tuned
else:

    def __getattr__(name):
        from importlib import import_module

        if name == "tuned":
            return import_module("setpoint.tuned")
        for module, names in _LAZY.items():
            if name in names:
                return globals().setdefault(name, getattr(import_module(f"setpoint.{module}"), name))
        raise AttributeError(f"module 'setpoint' has no attribute {name!r}")

    def __dir__():
        return list(__all__)
