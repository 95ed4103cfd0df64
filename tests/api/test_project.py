from dataclasses import dataclass

import pytest

import setpoint
from setpoint.api.project import project_settings


@dataclass
class Settings:
    time_limit: int = 1


def test_the_nearest_file_above_is_read(write, monkeypatch):
    write("pyproject.toml", "[tool.other]\nx = '${y}'\n[tool.setpoint.lint]\ntime-limit = 5")
    write("sub/x")
    monkeypatch.chdir("sub")
    assert project_settings(Settings, "lint").value == Settings(5)
    assert project_settings(Settings, "examples").value == Settings(1)


def test_mistakes_have_their_lines(write):
    write("pyproject.toml", "[tool.setpoint.lint]\ntime_limt = 5\n[tool.setpoint.exmples]")
    with pytest.raises(setpoint.ConfigError) as caught:
        project_settings(Settings, "lint")
    assert [str(found.origin) for found in caught.value.diagnostics] == ["pyproject.toml:2:1", "pyproject.toml:3:16"]
