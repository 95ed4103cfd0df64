"""Whether a fork of this process can do what the process can. No question here starts a device.

CUDA, ROCm and their like serve only the process that started them. That shows beforehand as an open device. A library
that is tied to its process in another way shows only in how a fork fails.
"""

from __future__ import annotations

import os
import re
import stat
import sysconfig
import traceback
from collections.abc import Iterable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

_STATELESS_DEVICE = re.compile(r"/dev/(?:null|zero|u?random|console|ptmx|tty|pts/)")
_ASKS_FOR_ITS_PROCESS = re.compile(rb"getpid|current_process|at_?fork|bad_fork")
_FORK = re.compile(r"(?<![\w/])[Ff]ork(?:ed|ing)?\b(?!/)")
_NOT_STARTED = re.compile(r"(?i:initiali[sz]ation.?(?:error|failed))|NOT_INITIALIZED|NotInitialized")
_GPU_RUNTIME = re.compile(r"(?i:(?<![a-z])(?:cu(?:da|init|blas|dnn|solver)|hip|hsa|rocm|[nr]ccl|[gx]pu))")
_WRONG_CALL = (ArithmeticError, AttributeError, ImportError, LookupError, NameError, SyntaxError, TypeError, ValueError)
_STACK = "(most recent call first):"  # how `faulthandler` starts one
_FRAME = re.compile(r'^  File "(.*)", line ', re.MULTILINE)


def open_device() -> str:
    """A device that this process holds open, such as `/dev/nvidiactl` or `/dev/kfd`. Empty if there is none."""
    for descriptor in _entries("/proc/self/fd"):
        with suppress(OSError):
            path = os.readlink(descriptor)
            if stat.S_ISCHR(os.stat(descriptor).st_mode) and not _STATELESS_DEVICE.match(path):
                return path
    return ""


def may_explain_error(error: BaseException) -> bool:
    """Whether a statement may have raised this only because it ran in a fork."""
    if isinstance(error, _WRONG_CALL):
        return False
    if _is_refusal("".join(traceback.format_exception_only(error))):
        return True
    files = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__)]
    return _ends_in_code_that_knows_its_process(reversed(files))


def may_explain_death(output: str, *, hung: bool) -> bool:
    """Whether a child of this process may have crashed or hung only because it was a fork."""
    if hung and len(_entries("/proc/self/task")) > 1:  # a fork has none of the other threads, and may wait for one
        return True
    last_words, _, stack = output.partition(_STACK)
    return _is_refusal(last_words) or _ends_in_code_that_knows_its_process(_FRAME.findall(stack))


def _is_refusal(message: str) -> bool:
    return bool(_FORK.search(message) or (_NOT_STARTED.search(message) and _GPU_RUNTIME.search(message)))


def _ends_in_code_that_knows_its_process(files: Iterable[str]) -> bool:
    """`files` are those of a stack, the innermost first."""
    for file in takewhile(lambda file: not file.startswith(("<doctest", "<preamble>")), files):
        if os.path.dirname(file) != os.path.dirname(__file__) and not _is_standard(file):
            with suppress(OSError):
                return bool(_ASKS_FOR_ITS_PROCESS.search(Path(file).read_bytes()))
    return False


def _is_standard(file: str) -> bool:
    return file.startswith(sysconfig.get_path("stdlib")) and "-packages" not in file


def _entries(folder: str) -> list[Path]:
    try:
        return list(Path(folder).iterdir())
    except OSError:  # only Linux has `/proc`
        return []
