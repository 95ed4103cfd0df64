"""What `[tool.setpoint.lint]` may say."""

from dataclasses import dataclass, field
from typing import get_args

from setpoint.diagnostics.codes import LintCode

CODES: tuple[LintCode, ...] = get_args(LintCode)


@dataclass
class LintSettings:
    """Which rules run, and on what.

    Attributes:
        select: The codes to report.
        ignore: The codes to leave out.
        exclude: Glob patterns of the files and folders to pass over.
        strict: Demand that the documented names equal the fields. Defaults to False.
        constructors: Also check every other class that has an `__init__`. Defaults to False.
    """

    select: list[LintCode] = field(default_factory=lambda: list(CODES))
    ignore: list[LintCode] = field(default_factory=list)
    exclude: list[str] = field(default_factory=list)
    strict: bool = False
    constructors: bool = False

    def reports(self, code: str) -> bool:
        return code in self.select and code not in self.ignore
