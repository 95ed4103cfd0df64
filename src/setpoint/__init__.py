"""Configure ML training from documented dataclasses, layered files and flags.

The names in `__all__` are the public surface. Every module below this one is private, but for the
`__all__` of `scepter` and of `tuned`.

PYTEST_DONT_REWRITE: pytest would otherwise warn when this is imported before it loads our plug-in.
"""

import sys as _sys

__all__ = [
    "Alias",
    "Config",
    "ConfigError",
    "Diagnostic",
    "Env",
    "Fixed",
    "Inline",
    "Invalid",
    "Origin",
    "Positional",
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
    "check_examples",
    "cli",
    "describe",
    "diff",
    "dump",
    "flatten",
    "from_namespace",
    "hydra_main",
    "load",
    "record",
    "removed",
    "save",
    "template",
    "to_dict",
    "to_env",
]

# Each name is imported on first use, so that a program pays only for what it calls.
_LAZY = {
    "api.argparse.bridge": ("add_arguments", "from_namespace"),
    "api.builder": ("Registry", "build"),
    "api.launch.entry": ("cli", "load"),
    "api.launch.hydra_program": ("hydra_main",),
    "api.resolved": ("Resolved",),
    "diagnostics.model": ("ConfigError", "Diagnostic", "Invalid", "Origin"),
    "values.markers": ("Alias", "Env", "Fixed", "Inline", "Positional", "Renamed", "Secret", "removed"),
    "api.argparse.flat_forms": ("flatten", "to_env"),
    "api.field_rows": ("describe",),
    "api.saving.plain_data": ("to_dict",),
    "api.saving.differences": ("diff",),
    "api.saving.saved_file": ("dump", "save"),
    "api.template_file": ("template",),
    "tools.lint.live_classes": ("check_docs",),
    "tools.examples.from_python": ("check_examples",),
    "runs.metrics": ("record",),
    "schema.target": ("Target",),
    "tuned.marker": ("Tuned",),
    "values.config": ("Config",),
    "values.bases": ("Tagged",),
}

# `python -m setpoint` runs this file with the working folder first on the path, so it may not even import `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from setpoint import scepter as scepter
    from setpoint import tuned as tuned
    from setpoint.api.argparse.bridge import add_arguments, from_namespace
    from setpoint.api.argparse.flat_forms import flatten, to_env
    from setpoint.api.builder import Registry, build
    from setpoint.api.field_rows import describe
    from setpoint.api.launch.entry import cli, load
    from setpoint.api.launch.hydra_program import hydra_main
    from setpoint.api.resolved import Resolved
    from setpoint.api.saving.differences import diff
    from setpoint.api.saving.plain_data import to_dict
    from setpoint.api.saving.saved_file import dump, save
    from setpoint.api.template_file import template
    from setpoint.diagnostics.model import ConfigError, Diagnostic, Invalid, Origin
    from setpoint.runs.metrics import record
    from setpoint.schema.target import Target
    from setpoint.tools.examples.from_python import check_examples
    from setpoint.tools.lint.live_classes import check_docs
    from setpoint.tuned.marker import Tuned
    from setpoint.values.bases import Tagged
    from setpoint.values.config import Config
    from setpoint.values.markers import Alias, Env, Fixed, Inline, Positional, Renamed, Secret, removed
else:

    def __getattr__(name):
        from importlib import import_module

        if name in ("scepter", "tuned"):
            return import_module(f"setpoint.{name}")
        for module, names in _LAZY.items():
            if name in names:
                return globals().setdefault(name, getattr(import_module(f"setpoint.{module}"), name))
        raise AttributeError(f"module 'setpoint' has no attribute {name!r}")

    def __dir__():
        return list(__all__)

    class _OldModules:
        """Python asks this finder last, so it hears only of modules that do not exist. Old pickles name some."""

        @staticmethod
        def find_spec(name, path=None, target=None):
            if not name.startswith("setpoint."):
                return None
            from setpoint.old_pickles import find_spec

            return find_spec(name)

    _sys.meta_path.append(_OldModules)
    del TYPE_CHECKING
