"""Makes each block a pytest item. Its process is a fork of pytest's, made once the fixtures are set up."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Generator, Iterator
from contextlib import chdir, suppress
from pathlib import Path
from typing import Any

import pytest

from setpoint.api.object_names import search_first
from setpoint.diagnostics.model import ConfigError, render
from setpoint.tools.examples import missing_names, pytest_afresh, reports
from setpoint.tools.examples.blocks import parse
from setpoint.tools.examples.isolation import Isolator, environment, refused
from setpoint.tools.examples.model import Block, BlockResult, Omission, Passage
from setpoint.tools.examples.pages import NAMED_PAGES, PAGES
from setpoint.tools.examples.project_settings import read_settings
from setpoint.tools.examples.session import check_platform
from setpoint.tools.examples.targets import Collection, Found, is_worth_importing


class ExamplesPlugin:
    """The hooks, and what the items of one pytest run share."""

    def __init__(self, config: pytest.Config) -> None:
        try:
            check_platform()
            with chdir(config.rootpath):
                flags = config.getini("doctest_optionflags") if config.pluginmanager.has_plugin("doctest") else None
                self.settings, self.warnings = read_settings(pytest_flags=flags)
        except ConfigError as error:
            raise pytest.UsageError(str(error)) from None
        self.why_fresh = ""
        self.seen: set[object] = set()

    @pytest.hookimpl(wrapper=True)
    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> Generator[None, list[Any], list[Any]]:
        found = yield
        suffix = file_path.suffix.lower()
        if suffix in PAGES or (suffix in NAMED_PAGES and parent.session.isinitpath(file_path)):
            # pytest would run a page that is named on its command line a second time, with doctest or xdoctest.
            others = [each for each in found if not type(each).__name__.endswith("DoctestTextfile")]
            return [*others, Page.from_parent(parent, path=file_path)]
        if file_path.name != "conftest.py" and is_worth_importing(str(file_path), self.settings):
            return [*found, Docstrings.from_parent(parent, path=file_path)]
        if suffix == ".py" and self.settings.require_examples and parent.session.isinitpath(file_path):
            return [*found, Docstrings.from_parent(parent, path=file_path)]
        return found

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """The examples go first: the fork of a process in which a test has used torch's threads would hang."""
        items.sort(key=lambda item: not isinstance(item, Example))

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        ended = [report for outcome in ("passed", "failed") for report in terminalreporter.stats.get(outcome, [])]
        properties = [each for report in ended for each in getattr(report, "user_properties", ())]
        missing = (tuple(value.split(": ", 1)) for name, value in properties if name == "missing name")
        texts = [str(warning) for warning in (*self.warnings, *missing_names.hint(missing))]
        texts += [value for name, value in properties if name == "not run"]
        texts += reports.fresh_starts(value for name, value in properties if name == "fresh process")
        if texts:
            terminalreporter.section("setpoint")
            terminalreporter.write_line("\n\n".join(texts))


def _plugin(config: pytest.Config) -> ExamplesPlugin:
    plugin = config.pluginmanager.get_plugin("setpoint-examples")
    assert isinstance(plugin, ExamplesPlugin)
    return plugin


class Page(pytest.File):
    def collect(self) -> list[Example]:
        collection = Collection(_plugin(self.config).settings, lambda module: True, None)
        with chdir(self.config.rootpath):
            search_first(os.getcwd())
            collection.add(str(self.path))
            return list(_items(self, collection.found()))


class Docstrings(pytest.Module):
    def collect(self) -> list[Example]:
        collection = Collection(_plugin(self.config).settings, lambda module: True, None)
        with chdir(self.config.rootpath):
            if collection.excludes(str(self.path)):
                return []
            collection.add_imported(self.obj.__name__, self.obj)  # imported as pytest's own options say
            return list(_items(self, filter(self._is_own, collection.found())))

    def _is_own(self, found: Found) -> bool:
        """What a package exports belongs to the module that defines it. The rest goes to the first that has it."""
        if isinstance(found, Omission):
            return True
        passage = found if isinstance(found, Passage) else found.block.passage
        is_elsewhere = passage.definition and os.path.realpath(passage.definition[0]) != os.path.realpath(self.path)
        if isinstance(found, Passage) and is_elsewhere and passage.module != self.obj.__name__:
            return False
        seen, key = _plugin(self.config).seen, (passage.definition, passage.text or passage.name.rpartition(".")[2])
        is_new = key not in seen
        seen.add(key)
        return is_new


def _items(parent: pytest.Collector, found: Iterator[Found]) -> Iterator[Example]:
    omissions: list[Omission] = []
    for each in found:
        if isinstance(each, Omission):
            omissions.append(each)
        elif isinstance(each, BlockResult):
            yield Example.from_parent(parent, name=reports.title(each.block), block=each.block, result=each)
        else:
            for block in parse(each, _plugin(parent.config).settings, omissions):
                yield Example.from_parent(parent, name=reports.title(block), block=block, result=refused(block))
    for omission in dict.fromkeys(omissions):
        block = Block(Passage(omission.place, "", omission.path, ()), 1, omission.line, ())
        yield Example.from_parent(
            parent, name=omission.place, block=block, result=BlockResult(block, "skipped", reason=omission.reason)
        )


def _names(request: pytest.FixtureRequest) -> dict[str, object]:
    names: dict[str, object] = {"getfixture": request.getfixturevalue}
    with suppress(pytest.FixtureLookupError):
        names |= request.getfixturevalue("doctest_namespace")
    return names


class Example(pytest.Function):
    """A block. `result` is given where it is known without running anything."""

    def __init__(self, *, block: Block, result: BlockResult | None, **options: Any) -> None:
        def check(request: pytest.FixtureRequest) -> None:
            if job := self.stash.get(pytest_afresh.JOB, None):  # this pytest is the block's own process
                job.run_here(_names(request))
            else:
                self._report(result or self._run(request))

        self.block = block
        super().__init__(callobj=check, **options)

    def _run(self, request: pytest.FixtureRequest) -> BlockResult:
        plugin, names = _plugin(self.config), _names(request)
        fixture_chose_folder = Path.cwd() != self.config.invocation_params.dir
        with tempfile.TemporaryDirectory(prefix="setpoint-", ignore_cleanup_errors=True) as folder:
            isolator = Isolator(
                plugin.settings,
                folder,
                lambda: os.environ.update(environment(plugin.settings)),
                names=names,
                keeps_folder=fixture_chose_folder,
                fresh_command=lambda: pytest_afresh.command(self, folder),
                why_fresh=plugin.why_fresh,
            )
            [(_, result)] = isolator.run([self.block], 1)
        plugin.why_fresh = isolator.why_fresh
        return result

    def _report(self, result: BlockResult) -> None:
        if result.missing:
            self.user_properties.append(("missing name", ": ".join(result.missing)))
        if result.why_fresh:
            self.user_properties.append(("fresh process", result.why_fresh))
        if result.omissions:
            self.user_properties.append(("not run", render(reports.not_run(result.omissions, in_full=True))))
        if result.status == "skipped":
            raise pytest.skip.Exception(result.reason, _use_item_location=True)
        if result.status != "passed":
            with chdir(self.config.rootpath):
                pytest.fail(render(reports.diagnostics(result)), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, max(self.block.line - 1, 0), f"[example] {self.name}"
