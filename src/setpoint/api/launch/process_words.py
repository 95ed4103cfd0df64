"""The words that a program was started with."""

from __future__ import annotations

import os
import re
import sys

_KERNEL_FLAG = r"--(f|ip|stdin|control|hb|shell|iopub|transport|matplotlib|profile-dir|[A-Z]\w*\.\w+)(=.*)?|-f"


def process_words(*, with_args_file: bool) -> list[str]:
    """A notebook's kernel has arguments of its own. `HfArgumentParser` also reads `train.args` beside `train.py`."""
    script, *words = sys.argv or [""]
    if "ipykernel" in sys.modules and re.search(r"kernel_launcher\.py$|ipykernel.__main__\.py$", script):
        rest, words = iter(words), []
        for word in rest:
            if not re.fullmatch(_KERNEL_FLAG, word):
                words.append(word)
            elif "=" not in word:
                next(rest, None)
    if with_args_file and os.path.isfile(path := os.path.splitext(script)[0] + ".args"):
        from setpoint.formats.files import read_source

        return read_source(path).text.split() + words
    return words
