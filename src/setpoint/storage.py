"""Writes files so that a reader, a crash or a full disk never meets half of one."""

from __future__ import annotations

import os
import stat
from contextlib import suppress

from setpoint.diagnostics.report import refusal


def write_atomically(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Text goes out as UTF-8, with its line endings as they are. Missing folders are made. Raises ConfigError."""
    data = content.encode() if isinstance(content, str) else content
    final = os.path.realpath(path)  # a link stays a link
    draft = os.path.join(os.path.dirname(final), f".{os.urandom(8).hex()}.tmp")
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # /dev/stdout, or a pipe: it must not be replaced
            with open(path, "wb") as stream:
                stream.write(data)
            return
        os.makedirs(os.path.dirname(final), exist_ok=True)
        with open(draft, "xb") as file:
            with suppress(FileNotFoundError):
                os.chmod(draft, stat.S_IMODE(os.stat(final).st_mode))
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, final)
    except OSError as error:
        reason = (error.strerror or str(error)).lower()
        raise refusal("unwritable-file", f"`{os.fspath(path)}` cannot be written: {reason}") from None
    finally:
        with suppress(OSError):
            os.remove(draft)
