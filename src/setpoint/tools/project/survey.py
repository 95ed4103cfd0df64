"""Sorts a folder's files: which are configs, and whose."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import takewhile
from typing import NamedTuple

from setpoint.diagnostics.report import Fatal
from setpoint.formats.dialect_signs import dialect_of, top_keys
from setpoint.formats.files import UNREAD, Files
from setpoint.formats.run_layout import CONFIG, STATUS
from setpoint.tools.project.memo import LISTING, Memo
from setpoint.tools.project.workspace import Workspace, is_config_name, is_project_top

NOT_A_CONFIG = "not a config"
PYTHON_CODE = "python"
OUTSIDE_BASE = "outside base"  # a Python config that builds on one of another package
LOOSE_JSON = "loose JSON"  # with comments or the like, which the project's own reader takes

_OTHER_TOOLS = re.compile(
    r"(?i)(?:pyproject|cargo|ruff|pixi|uv|netlify|book|mkdocs\w*|codecov|readthedocs|_toctree|_toc|_config|_redirects"
    r"|(?:docker-)?compose(?:[.-].*)?|meta|chart|action"
    r"|conda_build_config|azure-pipelines.*|cloudbuild.*|package(?:-lock)?|pnpm-.*|[jt]sconfig.*|pyrightconfig|citation"
    r"|buildspec.*|metafile|model-index|dvc|renovate|.*\.schema)\.\w+"
)
_OTHER_KEYS = (
    {"apiVersion", "kind"},
    {"channels", "dependencies"},
    {"name", "dependencies"},
    {"jobs", "on"},
    {"openapi"},
    {"swagger"},
    {"site_name"},
    {"AWSTemplateFormatVersion"},
    {"resources", "run"},
    {"version", "phases"},
    {"method", "parameters"},
)
_TEMPLATE = re.compile(r"^\s*+(?:\{%|\{\{)|^[^#\"'\n|>]*[:-] ++\{\{[^{]", re.MULTILINE)
_FIRST_LINE = re.compile(r"(?:\s*+(?:#.*+|---|%.*+))*+\s*+(.*)")
_PYTHON_SIGN = re.compile(r"^(?:_base_ *=|with read_base\(\))", re.MULTILINE)
TEST_FOLDERS = ("test", "tests", "testdata", "test_data", "fixtures", "test_fixtures")
_KEY = re.compile(r"""(?<![\w-])([\w-]++)["']? *+[:=.\]]""")  # at any level: a part of a config may have its own file
_TOML_KEY = re.compile(r"""^(\[*+) *+["']?([\w-]++)["']? *+[=.\]]""", re.MULTILINE)
_JSON_KEY = re.compile(r'^([ \t]*+)"([^"\n]*+)" *+:', re.MULTILINE)
_MAX_DATA = 1 << 18  # bytes; a larger JSON file holds data


def kind_of(path: str, files: Files, *, is_near: bool) -> str | None:
    """A dialect's name, a key of UNREAD or NOT_A_CONFIG. None for a file of no config format.

    `is_near` says that it is in a folder of configs, where JSON and TOML are configs too.
    """
    folder, name = os.path.split(path)
    suffix = os.path.splitext(name)[1].lower()
    if suffix[1:] in UNREAD:
        return suffix[1:]
    if suffix not in (".yaml", ".yml", ".json", ".toml", ".py") or name.startswith("__"):
        return None
    if suffix != ".py" and _OTHER_TOOLS.fullmatch(name) and not (is_near and name.startswith(("meta.", "action."))):
        return NOT_A_CONFIG
    try:
        is_data = suffix in (".json", ".toml") and not (is_near and files.size(path) < _MAX_DATA)
        source = None if is_data else files.peek(path) if suffix in (".yaml", ".yml") else files.read(path)
    except (Fatal, OSError):
        return None if suffix == ".py" else "native"  # the load says why
    if source is None:
        return NOT_A_CONFIG
    text = source.text
    if suffix == ".py":
        if has_python_sign(text):
            return "mmengine"
        return _of_python(text, is_package=files.is_file(os.path.join(folder, "__init__.py"))) if is_near else None
    if suffix == ".json":
        return "native" if text.lstrip().startswith("{") and not re.search(r"\}\s*\n\{", text) else NOT_A_CONFIG
    if (dialect := dialect_of(source, files)) != "native" or suffix == ".toml":
        return dialect
    return NOT_A_CONFIG if _is_other_yaml(text) else dialect


def has_python_sign(text: str) -> bool:
    return "_base" in text and _PYTHON_SIGN.search(text) is not None


def _of_python(text: str, *, is_package: bool) -> str | None:
    if re.search(r"^def get_config\(|\bimport LazyCall\b", text, re.MULTILINE):
        return PYTHON_CODE
    is_code = re.search(r"^(?:def|class|if __name__) ", text, re.MULTILINE) is not None
    return "mmengine" if not is_code and not is_package and re.search(r"^\w+ *=", text, re.MULTILINE) else None


def _is_other_yaml(text: str) -> bool:
    keys = top_keys(text)
    first = match[1] if (match := _FIRST_LINE.match(text)) else ""
    markers = len(re.findall(r"^---\s", text, re.MULTILINE)) if "---" in text else 0
    has_documents = markers > (text.partition(first)[0].count("---") if first else 1)
    is_template = ("{{" in text or "{%" in text) and _TEMPLATE.search(text) is not None
    is_list = first.startswith(("- ", "[")) or first.rstrip() == "-"
    return is_list or has_documents or any(keys >= other for other in _OTHER_KEYS) or is_template


def _telling_name(folder: str) -> str:
    """Empty for the project's top, whose name says nothing."""
    name = os.path.basename(os.path.abspath(folder))
    is_top = is_config_name(name) and is_project_top(folder) and os.path.samefile(folder, Workspace(folder).top)
    return "" if is_top else name


class _Place(NamedTuple):
    holds_configs: bool
    is_passed_over: bool


class _Places(dict[str, _Place]):
    """What each folder below the one that is checked says of its files."""

    def __init__(self, paths: list[str], folder: str, files: Files) -> None:
        self._folder, self._files = folder, files
        self._own_name = _telling_name(folder)
        charts = (os.path.dirname(path) for path in paths if os.path.basename(path) == "Chart.yaml")
        self._charts = tuple(f"{chart}{os.sep}" for chart in charts if chart)

    def __missing__(self, parent: str) -> _Place:
        parts = os.path.relpath(parent or os.curdir, self._folder).split(os.sep)
        holds_configs = any(is_config_name(part) or part == "_base_" for part in (self._own_name, *parts))
        is_template = any("{{" in part or "{%" in part for part in parts) or f"{parent}{os.sep}".startswith(
            self._charts
        )
        self[parent] = _Place(holds_configs, is_template or self._is_of_tests(parts))
        return self[parent]

    def _is_of_tests(self, parts: list[str]) -> bool:
        """Their files are often wrong on purpose. Among configs, or beside `train`, `test` is a stage."""
        if is_config_name(self._own_name):
            return False
        for index, part in enumerate(takewhile(lambda part: not is_config_name(part), parts)):
            if part == "test" and index and self._files.is_folder(os.path.join(self._folder, *parts[:index], "train")):
                continue
            if part in TEST_FOLDERS:
                return True
        return False


def sorted_out(paths: list[str], folder: str, files: Files, memo: Memo | None = None) -> dict[str, str]:
    """The kind of each file below `folder`. YAML that names no tool is read as the files beside it are."""
    kinds: dict[str, str] = {}
    places, memo = _Places(paths, folder, files), memo or Memo()
    examples: list[str] = []
    unsure: list[str] = []
    for path in paths:
        parent, name = os.path.split(path)
        place = places[parent]
        is_data_format = name.lower().endswith((".json", ".toml"))
        is_named = is_data_format and (is_config_name(name) or os.path.normpath(parent) == os.path.normpath(folder))
        is_near = place.holds_configs or is_named
        kind = memo.step(("kind", path, is_near), partial(kind_of, path, files, is_near=is_near), LISTING, path)
        if kind is None:
            continue
        kinds[path] = NOT_A_CONFIG if place.is_passed_over else kind
        if is_data_format and not place.is_passed_over:
            if kind == NOT_A_CONFIG:
                unsure.append(path)
            elif place.holds_configs:
                examples.append(path)
    kinds |= dict.fromkeys(_lookalikes(unsure, examples, files), "native")
    of_runs = _records_of_runs(paths)
    if any(kind != NOT_A_CONFIG and path not in of_runs for path, kind in kinds.items()):
        kinds |= dict.fromkeys(of_runs & kinds.keys(), NOT_A_CONFIG)
    votes: dict[str, Counter[str]] = {}
    for path, kind in kinds.items():
        if kind in ("lm-eval", "nemo-rl", "maxtext", "hyperpyyaml"):
            votes.setdefault(os.path.dirname(path), Counter())[kind] += 1
    for path, kind in kinds.items():
        if kind == "native" and path.endswith((".yaml", ".yml")) and (beside := votes.get(os.path.dirname(path))):
            kinds[path] = beside.most_common(1)[0][0]
    return kinds


def _lookalikes(unsure: list[str], examples: list[str], files: Files) -> Iterator[str]:
    """The JSON and TOML files most of whose keys are also those of configs in the same format."""
    for suffix in (".json", ".toml"):
        candidates = [path for path in unsure if path.endswith(suffix)]
        known = {
            key
            for path in examples
            if candidates and path.endswith(suffix)
            for key in _KEY.findall(_data_text(path, files))
        }
        for path in candidates if known else ():
            keys = _top_data_keys(path, _data_text(path, files))
            shared = len(keys & known)
            if shared > 1 and 2 * shared > len(keys) and kind_of(path, files, is_near=True) == "native":
                yield path


def _data_text(path: str, files: Files) -> str:
    try:
        return files.read(path).text if files.size(path) < _MAX_DATA else ""
    except (Fatal, OSError):
        return ""


def _top_data_keys(path: str, text: str) -> set[str]:
    """Those of JSON or TOML, even where it does not parse."""
    if path.endswith(".json"):
        found = _JSON_KEY.findall(text)
        return {key for indent, key in found if indent == found[0][0]}
    found = _TOML_KEY.findall(text)
    before_tables = takewhile(lambda each: not each[0], found)
    return {key for _, key in before_tables} | {key for bracket, key in found if bracket}


def _records_of_runs(paths: list[str]) -> set[str]:
    """The files in the folders that launches and sweeps have left."""
    configs, statuses = (
        {os.path.dirname(path) for path in paths if os.path.basename(path) == name} for name in (CONFIG, STATUS)
    )
    runs = configs & statuses
    return {path for path in paths if os.path.dirname(path) in runs} if runs else set()
