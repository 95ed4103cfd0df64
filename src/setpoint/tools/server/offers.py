"""What completion offers, in configs and commands alike."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import Enum
from itertools import islice
from typing import NamedTuple

from setpoint.engine.forms import descend
from setpoint.formats.nodes import KeyPath, MappingNode, Node
from setpoint.tools.server.declarations import ConfigShapes, Declared, declared_field

_MOST_FILES = 2000


class OfferKind(Enum):
    KEY = "key"
    CHOICE = "choice"
    FILE = "file"
    FOLDER = "folder"
    CLASS = "class"


class Offer(NamedTuple):
    """`text` is what is put in, where that is more than the label. No offer has a config's value in it."""

    label: str
    kind: OfferKind
    detail: str = ""
    description: str = ""
    text: str = ""


def offer_of(label: str, declared: Declared | None) -> Offer:
    return Offer(label, OfferKind.KEY, declared.type, declared.description) if declared else Offer(label, OfferKind.KEY)


def key_offers(shapes: ConfigShapes, roots: Iterable[Node], path: KeyPath) -> list[Offer]:
    """The fields that are declared there, and then the further keys that these configs have."""
    offers: dict[str, Offer] = {}
    for section in shapes.sections_at(path):
        for name, field in section.fields.items():
            if field is not section.inline and name not in offers:
                offers[name] = offer_of(name, declared_field(section, field))
    for node in (descend(root, path) for root in roots):
        for name in node.entries if isinstance(node, MappingNode) else ():
            offers.setdefault(name, Offer(name, OfferKind.KEY))
    return list(offers.values())


def choice_offers(choices: Iterable[object]) -> list[Offer]:
    return [Offer(str(each).lower() if isinstance(each, bool) else str(each), OfferKind.CHOICE) for each in choices]


def file_offers(folder: str, typed: str, suffixes: tuple[str, ...] = ("",)) -> Iterator[Offer]:
    """The entries of the folder that `typed` leads to, each with that start."""
    start = typed[: typed.rfind("/") + 1]
    with suppress(OSError, ValueError), os.scandir(os.path.join(folder, start) or os.curdir) as entries:
        for entry in islice(entries, _MOST_FILES):
            if entry.name.startswith((".", "__pycache__")):
                continue
            if entry.is_dir():
                yield Offer(f"{start}{entry.name}/", OfferKind.FOLDER)
            elif entry.name.lower().endswith(suffixes):
                yield Offer(start + entry.name, OfferKind.FILE)
