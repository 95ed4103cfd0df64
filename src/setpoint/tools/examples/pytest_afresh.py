"""Runs one block in a pytest of its own, since a fresh interpreter can get the fixtures in no other way."""

from __future__ import annotations

import os
import pickle
import sys

import pytest

from setpoint.tools.examples.block_process import BlockJob

JOB = pytest.StashKey[BlockJob]()


def command(item: pytest.Item, folder: str) -> list[str]:
    """What runs the item's block, given the file of its job. `folder` takes temporary files.

    The user's options are left out, as they would start workers and overwrite reports. Fixtures still see their values.
    """
    config = item.config
    words = [str(item.path), "--setpoint-examples", "-q", "-s", f"--rootdir={config.rootpath}"]
    words += ["-o", "addopts=", f"--basetemp={folder}/temp"]
    words += [f"--import-mode={config.option.importmode}", *(f"-p{name}" for name in config.option.plugins)]
    for plugin, setting in (("cacheprovider", f"cache_dir={folder}/cache"), ("logging", "log_file=")):
        if config.pluginmanager.has_plugin(plugin):
            words += ["-o", setting]
    if config.inipath:
        words += ["-c", str(config.inipath)]
    values = {name: value for name, value in vars(config.option).items() if _is_plain(value) and name != "basetemp"}
    with open(os.path.join(folder, "item"), "wb") as file:
        pickle.dump((str(config.invocation_params.dir), words, item.nodeid, values), file)
    return [sys.executable, "-P", "-c", f"from {__name__} import main; main()", file.name]


def _is_plain(value: object) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return value is None or type(value) in (bool, int, float, str) or isinstance(value, os.PathLike)


class _OneItem:
    def __init__(self, node_id: str, values: dict[str, object], job: BlockJob) -> None:
        self.node_id, self.values, self.job = node_id, values, job

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        for item in session.items:
            if item.nodeid == self.node_id:
                vars(session.config.option).update(self.values)
                item.stash[JOB] = self.job
                item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
                break
        return True


def main() -> None:
    with open(sys.argv[1], "rb") as file:
        folder, words, node_id, values = pickle.load(file)
    job = BlockJob.read(sys.argv[2])
    os.chdir(folder)
    os.environ.pop("PYTEST_ADDOPTS", None)
    status = pytest.main(words, [_OneItem(node_id, values, job)])
    sys.stdout.flush()
    os._exit(status)  # a thread that the example left running must not hold up its verdict
