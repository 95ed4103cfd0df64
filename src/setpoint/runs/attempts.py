"""The start and the end of one attempt at a run. The caller holds the folder's lock."""

from __future__ import annotations

import os
import shutil
from contextlib import suppress
from typing import Any

from setpoint.diagnostics.report import refusal
from setpoint.runs import files
from setpoint.runs.metrics import flush, last_values
from setpoint.runs.plain_results import plain_result
from setpoint.secrets.mask import Mask
from setpoint.storage import write_atomically

_LONGEST_ERROR = 300
_OF_ONE_ATTEMPT = ("seconds", "result", "returned", "changed_files")


def earlier(folder: str) -> list[str]:
    """The folders of the earlier attempts, oldest first."""
    home = os.path.join(folder, files.ATTEMPTS)
    names = [name for name in os.listdir(home) if name.isdecimal()] if os.path.isdir(home) else []
    return [os.path.join(home, name) for name in sorted(names, key=int)]


def next_number(folder: str) -> int:
    """The number under which the present attempt will be kept."""
    return max((int(os.path.basename(name)) for name in earlier(folder)), default=0) + 1


def coming(folder: str) -> int:
    """The number that an attempt would have if it began now."""
    return next_number(folder) + _has_begun(folder)


def _has_begun(folder: str) -> bool:
    has_status = files.read_record(folder).get("status", "pending") != "pending"
    return has_status or os.path.exists(os.path.join(folder, files.LAUNCH))


def archive(folder: str, *, continues: bool) -> None:
    """Keep the last attempt's files, if there was one. A run that `continues` goes on with its metrics."""
    if not _has_begun(folder):
        return
    present = set(os.listdir(folder))
    home = os.path.join(folder, files.ATTEMPTS)
    draft = os.path.join(home, ".draft")
    copied = [files.CONFIG, files.SAVED, files.STATUS]
    moved = [files.LAUNCH, files.CHANGES, files.NEW_SOURCE, files.RESULT, files.RANK_FAILURE, files.MIXED]
    moved += [] if continues else [files.METRICS]
    try:
        # The attempt appears whole or not at all, and nothing is removed before it has.
        shutil.rmtree(draft, ignore_errors=True)
        os.makedirs(draft)
        for name in present.intersection(copied + moved):
            shutil.copyfile(os.path.join(folder, name), os.path.join(draft, name))
        os.rename(draft, os.path.join(home, str(next_number(folder))))
        record = {key: value for key, value in files.read_record(folder).items() if key not in _OF_ONE_ATTEMPT}
        files.write_json(os.path.join(folder, files.STATUS), record | {"status": "pending", "error": ""})
        for name in present.intersection(moved):
            os.remove(os.path.join(folder, name))
    except OSError as error:
        raise refusal("unwritable-file", f"`{home}` cannot be written: {str(error.strerror).lower()}") from None


def write_config(folder: str, text: str | bytes, *, replaces_any: bool = False) -> None:
    """A `config.yaml` that the program has written stays, unless this `replaces_any`. Raises ConfigError."""
    config = os.path.join(folder, files.CONFIG)
    is_ours = files.config_of(folder) == config or not os.path.exists(config)
    write_atomically(os.path.join(folder, files.SAVED), text)
    if is_ours or replaces_any:
        write_atomically(config, text)


def complete_config(folder: str, text: str) -> None:
    """Replace the config that a sweep wrote with the one that the run has."""
    if not os.path.exists(planned := os.path.join(folder, files.PLANNED)):
        with suppress(FileNotFoundError), open(files.config_of(folder), "rb") as file:
            write_atomically(planned, file.read())
    write_config(folder, text)


def restore_plan(folder: str) -> None:
    """Put back the config that a sweep wrote. The last attempt's is kept with that."""
    for name in (files.PLANNED, files.SAVED):
        with suppress(FileNotFoundError), open(os.path.join(folder, name), "rb") as file:
            write_config(folder, file.read(), replaces_any=True)
            return


def flush_metrics(folder: str) -> None:
    """Raises ConfigError."""
    if not flush(folder):
        raise refusal("unwritable-file", f"the last metrics of `{folder}` cannot be written")


def note_rank_failure(folder: str, error: str, mask: Mask) -> None:
    """The first rank may end before or after this. Each writes first and looks second, so one sees the other."""
    files.write_json(os.path.join(folder, files.RANK_FAILURE), {"error": one_line(error, mask)})
    _fail_with_rank(folder)


def _fail_with_rank(folder: str) -> None:
    error = files.read_record(folder, files.RANK_FAILURE).get("error")
    if error and files.read_record(folder).get("status") == "done":
        files.update_status(folder, status="failed", error=error)


def keep_result(folder: str, result: object, mask: Mask) -> None:
    """None leaves the result to the metrics, or to a file that the run has written. Raises ConfigError."""
    path = os.path.join(folder, files.RESULT)
    if not os.path.exists(path):
        files.write_json(path, mask.data(last_values(folder) if result is None else plain_result(result)))
    elif result is not None:  # the program has written a file of that name, which is not ours to replace
        files.update_status(folder, result=mask.data(plain_result(result)))


def conclude(folder: str, status: str, error: str, seconds: float, mask: Mask) -> None:
    """Record how it ended. Raises ConfigError."""
    path = os.path.join(folder, files.RESULT)
    if status == "done":
        keep_result(folder, None, mask)
    written: Any = files.read_json(path, Ellipsis)
    if written is Ellipsis:
        if status == "done" and "result" not in files.read_record(folder):
            status, error = "failed", f"its `{files.RESULT}` is not JSON"
    elif repr(masked := mask.data(written)) != repr(written):  # the run wrote it itself
        files.write_json(path, masked)
    record = {key: value for key, value in files.read_record(folder).items() if key != "returned"}
    record |= {"status": status, "error": one_line(error, mask), "seconds": round(seconds, 3)}
    files.write_json(os.path.join(folder, files.STATUS), record)
    _fail_with_rank(folder)


def one_line(error: str, mask: Mask) -> str:
    return mask.text(error).partition("\n")[0][:_LONGEST_ERROR]
