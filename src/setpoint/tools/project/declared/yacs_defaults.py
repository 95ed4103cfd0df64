"""Finds a project's yacs defaults."""

from __future__ import annotations

import re
from collections.abc import Iterator

from setpoint.pysource.classes import Class
from setpoint.schema.readers.source.yacs import Assignment, assignments_in, read_defaults, roots_among
from setpoint.schema.sections import Section
from setpoint.tools.project.declared.code import Code

_FILLS_A_NODE = re.compile(r"CfgNode|def add_\w*config\(")
_IS_YACS = re.compile(r"\b(?:yacs|fvcore|detectron2)\b")  # a project's own `CfgNode` may take any key


def yacs_defaults(code: Code) -> Iterator[Section]:
    """Any file may add to them, as in `def add_config(cfg): cfg.MODEL.HEAD = CN()`."""
    paths = [path for path, text in code.programs_with("CfgNode", "def add_") if _FILLS_A_NODE.search(text)]
    files = [assignments_in(module) for module in filter(None, map(code.index.module, paths))]
    roots = [root for assignments in files for root in roots_among(assignments)]
    variables = {(root.module, root.variable) for root in roots}
    every = [each for assignments in files for each in assignments]
    added = [each for each in every if each.variable != "self" and (each.module, each.variable) not in variables]
    for root in roots:
        own = [each for each in every if each.module is root.module and each.variable == root.variable]
        if _is_of_yacs(code, root):
            yield read_defaults(root, own, added, code.schemas.constants)


def _is_of_yacs(code: Code, root: Assignment) -> bool:
    made_by = code.index.origin(getattr(root.value, "func", root.value), root.module)
    modules = [root.module, made_by.module] if isinstance(made_by, Class) else [root.module]
    return any(_IS_YACS.search(module.source.text) for module in modules)
