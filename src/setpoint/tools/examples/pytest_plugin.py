"""What pytest loads at every start. All else waits until `--setpoint-examples` is given."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("setpoint").addoption(
        "--setpoint-examples",
        action="store_true",
        help="run the examples in docstrings and pages, each block as a test in a process of its own",
    )


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("--setpoint-examples"):
        from setpoint.tools.examples.pytest_items import ExamplesPlugin

        config.pluginmanager.register(ExamplesPlugin(config), "setpoint-examples")
