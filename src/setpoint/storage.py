"""Finds the file that a path names, and writes it so that a reader, a crash or a full disk never meets half of one."""

from __future__ import annotations

import os
import stat
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from setpoint.diagnostics.report import refusal


def home_expanded(path: str) -> str:
    """A leading `~` is home, as in a shell, unless a file has that very name, as one from a folder's listing may."""
    if not path.startswith("~") or not path.isprintable() or os.path.lexists(path):
        return path
    return type(path)(os.path.expanduser(path))  # a subclass says how the file is to be read


def write_atomically(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Text goes out as UTF-8, with its line endings as they are. Missing folders are made.

    A file that is replaced keeps its mode, and its owner and group as far as the system allows. Raises ConfigError.
    """
    path = home_expanded(os.fspath(path))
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
                _copy_access(os.stat(final), draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, final)
    except OSError as error:
        reason = (error.strerror or str(error)).lower()
        raise refusal("unwritable-file", f"`{path}` cannot be written: {reason}") from None
    finally:
        with suppress(OSError):
            os.remove(draft)


def replace_text(path: str, old: str, new: str, encoding: str = "utf-8") -> None:
    """Rewrite a file whose text was read as `old`. A byte-order mark is neither lost nor added. Raises ConfigError."""
    encoding = encoding.removesuffix("-sig")
    data = b""
    with suppress(OSError), open(path, "rb") as file:
        data = file.read()
    old_data = old.encode(encoding)
    if data not in (old_data, BOM_UTF8 + old_data):
        raise refusal("unwritable-file", f"`{path}` is not rewritten: its bytes differ from the text that was read")
    write_atomically(path, data.removesuffix(old_data) + new.encode(encoding))


@contextmanager
def turn_at(path: str) -> Iterator[None]:
    """Waits for the others that are changing a file, where the system has locks. It is its folder that is locked."""
    with ExitStack() as stack:
        with suppress(ImportError, OSError):
            import fcntl

            folder = os.open(os.path.dirname(os.path.realpath(path)), os.O_RDONLY)
            stack.callback(os.close, folder)
            fcntl.flock(folder, fcntl.LOCK_EX)
        yield


def _copy_access(old: os.stat_result, path: str) -> None:
    """Only root can give a file away, but any member of its group can keep the group."""
    if hasattr(os, "chown"):
        for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
            with suppress(OSError):
                os.chown(path, owner, group)
    os.chmod(path, stat.S_IMODE(old.st_mode))  # last, as a change of owner clears the set-ID bits
