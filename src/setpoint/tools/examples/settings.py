"""The settings of `[tool.setpoint.examples]`, and the presets, which are only values for them."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from re import Pattern
from typing import Annotated, Any, Literal

from annotated_types import Ge, Gt

from setpoint.diagnostics.model import Invalid

Flag = Literal[
    "ELLIPSIS",
    "NORMALIZE_WHITESPACE",
    "IGNORE_EXCEPTION_DETAIL",
    "DONT_ACCEPT_BLANKLINE",
    "DONT_ACCEPT_TRUE_FOR_1",
    "NUMBER",
    "ALLOW_UNICODE",
    "ALLOW_BYTES",
    "FLOAT_CMP",
    "IGNORE_WARNINGS",
    "SHOW_WARNINGS",
]


@dataclass(frozen=True)
class ExampleSettings:
    """How examples are found, run and judged.

    Attributes:
        preset: Values for the other settings, below those that are given.
        preamble: Code that runs before each block. Its imports are done once, ahead of all blocks.
        exclude: Globs over the dotted names, or the paths of pages, to leave out. An excluded module is not imported.
        timeout: The seconds that one block may take. Defaults to 60.
        unit: What runs in one process: a whole docstring or page, or each code block in it. Defaults to `passage`.
        collect: Run all that looks like an example, or only what Sphinx would. Defaults to `all`.
        require_examples: Fail each public function and class that has no example. Defaults to False.
        scripts: Run Python code that has no prompts. Defaults to True.
        module_globals: Start a docstring's namespace from its module's globals. Defaults to True.
        compare: Compare output token by token, as exactly as doctest does, or also by value, so that `[0.5]` matches
            `array([0.5])`. Defaults to `tokens`.
        unwritten_output: Whether a statement may print when no output is written under it. Defaults to `allow`.
        flags: Directives that are on unless an example turns them off, such as `NUMBER`.
        directives: The project's own directives, and those that each stands for.
        rtol: The relative tolerance for floats. Defaults to 1e-5.
        atol: The absolute tolerance for floats. Without it, 1e-8 is allowed only where one side is zero.
        ints_match_floats: Let `7` match `7.`. Defaults to False.
        capacities: What this machine has. `gpu` sets the variable `GPU`, for `REQUIRES(env:GPU)`.
        rewrites: Regular expressions to replace in both the expected and the actual output, and their replacements.
        unchecked: Regular expressions that leave a statement's output unchecked, if its code or that output has one.
        banned: Regular expressions that make a block `bad`, and the reason for each. Only one with a `#` in it
            is looked for in comments.
        start: How a block's process starts: as a fork of one that has done the imports, or afresh. `auto` forks
            on Linux, unless the imports have started a GPU or a fork fails for being one.
    """

    preset: Literal["doctest", "paddle", "torch", "numpy", "scipy", "sphinx"] | None = None
    preamble: str = ""
    exclude: list[str] = field(default_factory=list)
    timeout: Annotated[float, Gt(0)] = 60.0
    unit: Literal["passage", "code-block"] = "passage"
    collect: Literal["all", "sphinx"] = "all"
    require_examples: bool = False
    scripts: bool = True
    module_globals: bool = True
    compare: Literal["tokens", "exact", "values"] = "tokens"
    unwritten_output: Literal["allow", "fail"] = "allow"
    flags: list[Flag] = field(default_factory=list)
    directives: dict[str, str] = field(default_factory=dict)
    rtol: Annotated[float, Ge(0)] = 1e-5
    atol: Annotated[float, Ge(0)] | None = None
    ints_match_floats: bool = False
    capacities: list[str] = field(default_factory=list)
    rewrites: dict[Pattern[str], str] = field(default_factory=dict)
    unchecked: list[Pattern[str]] = field(default_factory=list)
    banned: dict[Pattern[str], str] = field(default_factory=dict)
    start: Literal["auto", "fork", "spawn"] = "auto"

    def __post_init__(self) -> None:
        for pattern, replacement in self.rewrites.items():
            try:
                re.sub(pattern, replacement, "")
            except (re.error, IndexError) as error:
                raise Invalid(f"`{replacement}` cannot replace `{pattern.pattern}`: {error}", "rewrites") from None


PRESETS: dict[str, dict[str, Any]] = {
    "doctest": {"scripts": False, "compare": "exact", "unwritten_output": "fail"},
    "paddle": {
        "preamble": (
            "import paddle\n"
            "paddle.device.set_device('cpu')\n"
            "paddle.set_default_dtype('float32')\n"
            "paddle.disable_static()"
        ),
        "timeout": 15,
        "unit": "code-block",
        "scripts": False,
        "module_globals": False,
        "atol": 1e-6,
        "ints_match_floats": True,
        "capacities": ["cpu"],
        "rewrites": {r"\bplace=\w+(\([^()]*\))?": "place=any"},
        "banned": {
            r"""^\s*(>>>|\.\.\.)([^#'"]|'[^']*'|"[^"]*")*\b(import|from)\b[^#]*\bfluid\b""": (
                "`fluid` is no longer part of Paddle"
            ),
            r"#\s*x?doctest:.*\+SKIP(?!\s*\(\s*['\"]?[^\s'\")])": "a SKIP needs a reason: `+SKIP('why')`",
            r"#\s*require[sd]?\s*:\s*\S": "write `# doctest: +REQUIRES(env:GPU)` instead",
        },
    },
    "torch": {
        "preamble": "import torch\nfrom torch import nn\nimport torch.nn.functional as F",
        "scripts": False,
        "atol": 1e-4,
    },
    "numpy": {
        "preamble": "import numpy as np",
        "scripts": False,
        "rewrites": {
            r"\bnp\.(?:u?int|float)\d+\(([^()]*)\)": r"\1",
            r"\bnp\.complex\d+": "",
            r"\bnp\.(True|False)_": r"\1",
        },
    },
    "scipy": {
        "preamble": "import numpy as np",
        "scripts": False,
        "module_globals": False,
        "compare": "values",
        "unwritten_output": "fail",
        "flags": ["NORMALIZE_WHITESPACE", "IGNORE_EXCEPTION_DETAIL"],
        "rtol": 1e-2,
        "atol": 1e-8,
        "ints_match_floats": True,
        "unchecked": [
            r"# ?[rR]andom|# reformatted",
            # What a plotting call returns is of no interest.
            r"plt\.|imshow|ax\.set\(|set_(title|[xy]lim|[xyz]label)|\.set\([xy](lim|label)=",
            r"\.(hist|show|title|[xy]lim|[xy]label)|\.(subplot|axis|plot|bar|text)\(",
        ],
    },
    "sphinx": {
        "collect": "sphinx",
        "scripts": False,
        "module_globals": False,
        "compare": "exact",
        "unwritten_output": "fail",
        "rewrites": {r"<doctest [^<>]*\[\d+\]>": "<doctest>"},  # Sphinx numbers its statements otherwise
    },
}


def with_preset(given: ExampleSettings, preset: ExampleSettings) -> ExampleSettings:
    """Put the preset's preamble and lists before those of `given`, which has the preset's other values already."""
    changes: dict[str, Any] = {}
    if preset.preamble and given.preamble != preset.preamble:
        changes["preamble"] = f"{preset.preamble}\n{given.preamble}"
    for name, items in vars(preset).items():
        if isinstance(items, list):
            changes[name] = list(dict.fromkeys([*items, *getattr(given, name)]))
    return replace(given, **changes)
