"""Which release of Hydra is followed, where two of them differ."""

from __future__ import annotations

import re
from contextlib import suppress
from functools import cache


@cache
def follows_1_4() -> bool:
    """Whether Hydra 1.4 or later is installed, and with it OmegaConf 2.4. Neither is imported to find out."""
    from importlib.util import find_spec

    with suppress(OSError, ValueError):
        spec = find_spec("hydra")
        if spec and spec.origin:  # a tree's own folder `hydra` has none
            with open(spec.origin, "rb") as file:
                version = re.search(rb"""__version__ = ["'](\d+)\.(\d+)""", file.read())
            return version is not None and (int(version[1]), int(version[2])) >= (1, 4)
    return False
