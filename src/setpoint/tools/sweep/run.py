"""The process of a swept function: load the saved config, call the function, keep the result.

The function may start this module again for its further ranks. Those get the same config, and write nothing.
"""

from __future__ import annotations

import os
import sys
import traceback
from contextlib import suppress
from types import CoroutineType
from typing import Any

from setpoint.api.console import complain
from setpoint.api.object_names import find_object
from setpoint.api.program import Options, Program
from setpoint.api.saving.saver import Saver, left_to_tables
from setpoint.api.saving.snapshots import Snapshot
from setpoint.api.saving.withheld import secret_edits
from setpoint.argv.request import Request
from setpoint.diagnostics.model import ConfigError
from setpoint.engine.run_place import Answers, RunPlace
from setpoint.runs import attempts, files, inherited
from setpoint.runs.exits import ExitWatch
from setpoint.runs.plain_results import plain_result
from setpoint.secrets.mask import inherited_mask, inherited_secrets
from setpoint.storage import write_atomically
from setpoint.tools.sweep import digests
from setpoint.tools.sweep.held_sources import HeldSources
from setpoint.tools.sweep.model import FunctionCall


def main() -> int:
    launch = inherited.launch()
    folder, pid = launch["folder"], os.getpid()
    os.chdir(launch["cwd"])
    if changed := _hold_sources(launch):
        files.update_status(folder, error=digests.reason(changed), changed_files=changed)
        return 1
    if os.getppid() != launch["warden"]:
        _call(launch, is_first=False)
        return 0
    watch = ExitWatch()
    try:
        result = _call(launch, is_first=True)
    except (Exception, SystemExit) as error:
        if os.getpid() != pid:
            raise
        traceback.print_exc()
        ending = watch.ending_of(error)
        return _fail(folder, ending.error if ending.status == "stopped" else f"{type(error).__name__}: {error}")
    if os.getpid() != pid:  # a fork has returned
        return 0
    if error_text := watch.ending_of(None).error:
        return _fail(folder, error_text)
    return _keep(folder, result)


def _hold_sources(launch: dict[str, Any]) -> list[str]:
    """Returns the files that are no longer as the sweep's version has them."""
    version = launch.get("version") or ""
    names = [name for name in files.read_json(version, {}) if name.endswith(".py")]
    HeldSources(os.path.join(launch["cwd"], name) for name in names).install()
    return digests.changed_since(version, launch["cwd"])


def _fail(folder: str, reason: str) -> int:
    with suppress(ConfigError):
        files.update_status(folder, error=attempts.one_line(reason, inherited_mask()))
    return 1


def _call(launch: dict[str, Any], *, is_first: bool) -> Any:
    call, folder = FunctionCall(**launch["call"]), launch["folder"]
    objects: Any = {name: find_object(reference) for name, reference in call.objects.items()}
    options = Options(allow_targets=call.allow_targets, device=call.device, secrets=call.secret_keys, hydra=call.hydra)
    options.update(objects)
    program = Program(find_object(call.function), options)
    # The run reads its config as a file, so a variable that lost to a flag must not win over it now.
    environment = {name: text for name, text in os.environ.items() if name not in call.ignored_variables}
    run = RunPlace(folder, launch["started"], attempt=launch["attempt"], answers=Answers(launch["variables"]))
    loader = program.loader.replace(environment=environment, run=run)
    edits = secret_edits((path, value) for path, value, _ in inherited_secrets())
    config = loader.load(Request([os.path.join(folder, files.CONFIG)], edits))
    snapshot = Snapshot(config)
    if is_first and left_to_tables(snapshot):
        complain(config.diagnostics())
        attempts.complete_config(folder, Saver(snapshot).text())
    program.prepare_job(config).start("")
    result = program.deliver(config)
    if isinstance(result, CoroutineType):
        import asyncio

        return asyncio.run(result)
    return result


def _keep(folder: str, result: object) -> int:
    try:
        attempts.flush_metrics(folder)
        attempts.keep_result(folder, result, inherited_mask())
        files.update_status(folder, returned=True)
    except ConfigError as error:  # the disk is full, so the warden passes this line on to the sweep
        complain(error.diagnostics)
        print(f"its result was {plain_result(result)}", file=sys.stderr)
        os._exit(1)
    return 0


if __name__ == "__main__":
    sys.exit(main())
elif __name__ == "__mp_main__" and _hold_sources(inherited.launch()):  # a spawned worker, which must not end the run
    write_atomically(os.path.join(inherited.launch()["folder"], files.MIXED), "")
