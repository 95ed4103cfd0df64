"""Where a program says that its tree is."""

from __future__ import annotations

import os
import re
import sys

from setpoint.storage import home_expanded


class Location:
    """What `hydra=` or `@hydra_main` says.

    Args:
        folder: The top of the tree. None stands for the root file's folder.
        root: The name of the root config, or "" for a program that has none. None leaves it to the first file.
        has_files: False for a program whose configs are all in the ConfigStore or on the search path.
        home: The folder of the program's source. By default, the script's.
        job_name: By default, the script's name.
        chdir: Whether the job runs in its folder, unless the tree says otherwise.
    """

    def __init__(
        self,
        folder: str | None = None,
        root: str | None = None,
        *,
        has_files: bool = True,
        home: str | None = None,
        job_name: str | None = None,
        chdir: bool = False,
    ) -> None:
        script = sys.argv[0] if sys.argv else ""
        self.folder = folder
        self.root = root
        self.has_files = has_files
        self.home = os.path.dirname(script) if home is None else home
        self.job_name = job_name or os.path.splitext(os.path.basename(script))[0]
        self.chdir = chdir

    @classmethod
    def of(cls, path: str) -> Location:
        """`path` is the tree's folder or its root file."""
        path = cls().find(path)
        if path.endswith((".yaml", ".yml")) and not os.path.isdir(path):
            return cls(*os.path.split(path))
        return cls(path)

    def find(self, path: str) -> str:
        """A relative path that is not in the working folder is looked for beside the program."""
        if "://" in path:
            return next(iter(search_folders(path)), path)
        path = home_expanded(path)
        beside = os.path.normpath(os.path.join(self.home, path))
        return beside if not os.path.exists(path) and os.path.exists(beside) else path


def search_folders(entry: str) -> list[str]:
    """The folders of a search path's entry: `pkg://name`, `file://folder` or a folder. Nothing is imported."""
    from importlib.util import find_spec

    scheme, _, where = entry.rpartition("://")
    if scheme != "pkg":
        return [home_expanded(where)]
    top, *inner = re.split(r"[./]", where)
    try:
        spec = find_spec(top) if top.isidentifier() else None
    except ValueError:  # a loaded module without a spec, such as a script's `__main__`
        return []
    return ["/".join([at, *inner]) for at in (spec and spec.submodule_search_locations) or ()]
