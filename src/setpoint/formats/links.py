"""Finds the files that a config names in another tool's way, where only its program knows what a path counts from."""

from __future__ import annotations

import os
import re
from collections.abc import Callable

from setpoint.diagnostics.hints import closest
from setpoint.formats.files import Files
from setpoint.formats.nodes import MappingNode, Node, SequenceNode, TaggedNode

PROJECT_MARKS = ("pyproject.toml", "setup.py", ".project-root")

_NO_PLAIN_PATH = re.compile(r"^[/~]|[:$*?{<%#@\[]")  # absolute, a URL, a pattern or a placeholder


def folders_around(path: str) -> list[str]:
    """A file's folder, and those above it as far as its project's top. They are absolute if the path is."""
    above = [os.path.dirname(os.path.abspath(path))]
    while not os.path.exists(os.path.join(above[-1], ".git")):
        parent = os.path.dirname(above[-1])
        if parent == above[-1]:
            tops = [index for index, folder in enumerate(above) if _may_be_top(folder)]
            del above[max(tops, default=0) + 1 :]
            break
        above.append(parent)
    return above if os.path.isabs(path) else [os.path.relpath(folder) for folder in above]


def _may_be_top(folder: str) -> bool:
    return folder == os.getcwd() or any(os.path.isfile(os.path.join(folder, mark)) for mark in PROJECT_MARKS)


def is_plain_path(name: str) -> bool:
    return _NO_PLAIN_PATH.search(name) is None


def linked_file(path: str, name: str, files: Files) -> str | None:
    """The file that one at `path` names, or the place where it is missing. None if it may be outside the project."""
    if not is_plain_path(name):
        return None
    folders = folders_around(path)
    places = [os.path.normpath(os.path.join(folder, name.replace("\\", "/"))) for folder in folders]
    places = [place for place in places if os.path.relpath(place, folders[-1]).split(os.sep)[0] != os.pardir]
    if found := next(filter(files.is_file, places), None):
        return found
    if not os.path.splitext(name)[1]:  # the program may add a suffix
        return None
    for place in places:
        if near_miss(place, files):
            return place
    return next((place for place in places if _listing(os.path.dirname(place), files)), None)


def near_miss(path: str, files: Files) -> str | None:
    """A file whose path differs from this one by a slip in one of its parts."""
    folder, name = os.path.split(path)
    below: list[str] = []
    while folder and name and not files.is_folder(folder):
        below.insert(0, name)
        folder, name = os.path.split(folder)
    stems = {os.path.splitext(other)[0]: other for other in _listing(folder, files)}
    match = closest(os.path.splitext(name)[0], stems)
    if match is None:
        return None
    other = os.path.join(folder, stems[match], *below)
    return other if files.is_file(other) else None


def _listing(folder: str, files: Files) -> list[str]:
    for _, folders, names in files.walk(folder or os.curdir):
        return sorted([*folders, *names])
    return []


def package_configs(path: str, package: str, files: Files) -> str | None:
    """The folder that mmengine's `package::` stands for, if the file is in that package's own project."""
    for folder in folders_around(path) if package.isidentifier() else ():
        for source in (os.path.join(folder, package), os.path.join(folder, "src", package)):
            if files.is_file(os.path.normpath(os.path.join(source, "__init__.py"))):
                places = (os.path.join(folder, "configs"), os.path.join(source, ".mim", "configs"))
                return next(filter(files.is_folder, map(os.path.normpath, places)), None)
    return None


def with_included(node: Node, content_of: Callable[[TaggedNode], Node]) -> Node:
    """A copy of a tree with each tag's content in its place. One under `<<` gives the keys that its mapping lacks."""
    if isinstance(node, TaggedNode):
        content = content_of(node)
        return TaggedNode(node.tag, with_included(node.node, content_of)) if content is node else content
    if isinstance(node, SequenceNode):
        return SequenceNode([with_included(item, content_of) for item in node.items], *node.position)
    if not isinstance(node, MappingNode):
        return node
    entries = {key: with_included(item, content_of) for key, item in node.entries.items()}
    mapping = MappingNode(entries, node.keys, *node.position)
    mapping.bases, mapping.replaces = node.bases, node.replaces
    merged = entries.get("<<")
    if isinstance(merged, SequenceNode) and "<<" not in node.keys:
        del entries["<<"]
        for other in merged.items:
            if isinstance(other, MappingNode):
                mapping.entries, mapping.keys = other.entries | mapping.entries, other.keys | mapping.keys
                mapping.bases = (*other.bases, *mapping.bases)
    return mapping
