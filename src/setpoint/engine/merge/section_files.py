"""A section, a target or a list of them that is given as the path of a file."""

from __future__ import annotations

from typing import TYPE_CHECKING

from setpoint.diagnostics.spans import FILES
from setpoint.engine.forms import targeted_of
from setpoint.formats.nodes import KeyPath, Node, ScalarNode
from setpoint.formats.untyped import is_computed
from setpoint.schema.sections import Section, Variants
from setpoint.schema.shapes import UNTYPED, Items, Keyed, Leaf, Named, Shape, Targeted, Unreadable

if TYPE_CHECKING:
    from setpoint.engine.merge.context import Merging


def takes_value(shape: Shape, text: str) -> bool:
    """Whether this text is itself a value of the shape."""
    for option in shape.alternatives():
        if option is UNTYPED:
            return True
        if isinstance(option, Leaf) and _parses(option, text):
            return True
    return False


def _parses(leaf: Leaf, text: str) -> bool:
    try:
        leaf.parse(text)
    except Exception:
        return False
    return True


def names_file(merger: Merging, name: ScalarNode, shape: Shape) -> bool:
    """For text that ends as a config file's name does. A type that takes the text itself comes first."""
    if is_computed(name) or not merger.options.rules.is_native or not _holds_settings(shape):
        return False
    if any(takes_value(option, name.text) for option in shape.alternatives() if not isinstance(option, Named)):
        return False
    if merger.notes.files.is_file(_path_of(merger, name)):
        return True
    # `readers.json` may be the name of a function.
    if any(isinstance(option, Named) for option in shape.alternatives()):
        return False
    targeted = targeted_of(shape)
    return targeted is None or merger.notes.allow_list.get(name.text, targeted) is None


def _holds_settings(shape: Shape, around: tuple[Shape, ...] = ()) -> bool:
    """`around` has the lists that the shape is an item of. A recursive alias comes back to one of them."""
    for option in shape.alternatives():
        if isinstance(option, Section) and option.respell is None:
            return True
        if isinstance(option, Variants | Keyed | Targeted):
            return True
        if (isinstance(option, Unreadable) and option.cls) or (isinstance(option, Named) and option.returns):
            return True
        if not isinstance(option, Items) or option in around:
            continue
        if _holds_settings(option.item, (*around, option)) and not takes_value(option.item, "a.yaml"):
            return True
    return False


def _path_of(merger: Merging, name: ScalarNode) -> str:
    """A file names others from its own folder, and a flag or a variable from the working one."""
    if name.source.rank == FILES and name.line:
        return merger.reader.beside(name.source.name, name)
    return name.text


def content_of(merger: Merging, name: ScalarNode) -> Node | None:
    """None once the reason is reported."""
    merger.notes.uncacheable += 1  # each load must note that it read the file
    return merger.reader.read_value(_path_of(merger, name), name)


def merge_file(
    merger: Merging, old: Node | None, name: ScalarNode, shape: Shape, path: KeyPath, declared: Shape | None
) -> Node | None:
    """As if the file's content stood in the place of its name. None once a mistake is reported."""
    content = content_of(merger, name)
    if content is None:
        return None
    merger.notes.section_files += ((path, content),)
    with merger.reader.inside(_path_of(merger, name)):
        return merger.merge(old, content, shape, path, declared)
