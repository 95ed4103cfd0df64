"""Completion in a config."""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from setpoint.engine.forms import descend
from setpoint.engine.result import Result
from setpoint.formats.edits import CONFIG_SUFFIXES
from setpoint.formats.nodes import MappingNode, ScalarNode
from setpoint.pysource.dotted_lookup import known_members, look_up
from setpoint.schema.sections import Section
from setpoint.schema.shapes import TARGET_KEYS, Leaf
from setpoint.tools.project.declared.known_values import key_as_written
from setpoint.tools.server.config_view import ConfigView
from setpoint.tools.server.declarations import ConfigShapes, choices_of
from setpoint.tools.server.offers import Offer, OfferKind, choice_offers, file_offers, key_offers
from setpoint.tools.server.outline import Typing
from setpoint.tools.server.texts import FileText, Point, Stretch, covers

_NAME_A_CLASS = (*TARGET_KEYS, "class_path")
_YAML = (".yaml", ".yml")
_SOME_KEY = "_typed_"
_LAST_COMMA = re.compile(r",(?=\s*[}\]])")  # JSON has none
_NOT_TEXT = ("true", "false")


class ConfigCompletion:
    """`text` is as it is typed. The view may be of a mended one."""

    def __init__(self, view: ConfigView, cursor: Typing, text: FileText, point: Point) -> None:
        self._view, self._cursor, self._text, self._point = view, cursor, text, point
        self._rest = text.line(point.line)[point.column :]
        self._path = (*view.package, *cursor.path)
        self._root = view.result.merged.visible_root
        self._format = os.path.splitext(view.path)[1].lower()
        self._shapes = view.shapes if view.shapes.root else ConfigShapes(view.review, view.result, self._likely_root())

    @property
    def is_informed(self) -> bool:
        """Whether the load shows what stands here. Half of a section's first key reads as its value."""
        is_half_a_key = not self._cursor.may_be_value and isinstance(descend(self._root, self._path), ScalarNode)
        return self._view.parses and not is_half_a_key

    def mended_texts(self) -> Iterator[str]:
        """Texts that may parse where this one does not, those that keep most of the cursor's line first."""
        text, number = self._text, self._point.line
        line = text.line(number)
        before, after = line[: self._point.column].removesuffix(self._cursor.typed), self._rest
        if before.endswith(("'", '"')):
            before, after = before[:-1], after.removeprefix(before[-1])
        lines = [before + after, f"{before}0{after}"] if before.strip() else []
        if self._format in _YAML and self._cursor.may_be_key:
            lines.insert(0, f"{before}{_SOME_KEY}: 0")
        for new in [*lines, ""]:
            mended = text.replaced(Stretch.on_line(number, 0, len(line)), new)
            yield _LAST_COMMA.sub("", mended) if self._format == ".json" else mended

    def _likely_root(self) -> Section | None:
        """A new file has too few keys to tell its class. It is taken for one like its neighbours."""
        view = self._view
        if view.selection:
            return None
        linked = filter(None, (view.review.linked.get(result) for result in self._beside()))
        counts = Counter(each.handoff.section for each in linked)
        only = view.review.handoffs.all if len(view.review.handoffs.all) == 1 else []
        return next(iter([*(section for section, _ in counts.most_common(1)), *(each.section for each in only)]), None)

    def offers(self) -> list[Offer]:
        cursor = self._cursor
        if cursor.is_reference:
            return list(self._references())
        if self._view.selection and cursor.path[:1] == ("defaults",):
            return list(self._defaults())
        keys = map(self._as_key, self._keys()) if cursor.may_be_key else ()
        return [*keys, *(map(self._as_value, self._values()) if cursor.may_be_value else ())]

    def _beside(self) -> list[Result]:
        """The other configs of its folder, and of its declaration."""
        view, found = self._view, []
        for path, load in view.checker.loads.items():
            linked = view.review.linked.get(load.result)
            is_alike = linked is not None and linked.handoff.section is view.shapes.root
            if path != view.path and (is_alike or os.path.dirname(path) == os.path.dirname(view.path)):
                found.append(load.result)
        return found

    def _keys(self) -> Iterator[Offer]:
        """Without those that the file sets already. Where any key may stand, those of its neighbours count."""
        mapping = descend(self._root, self._path)
        keys = mapping.keys if isinstance(mapping, MappingNode) else {}
        written = {name: key_as_written(key) for name, key in keys.items() if key.source.name == self._view.path}
        own = {_SOME_KEY, *(name for name, key in written.items() if not covers(key, self._view.path, self._point))}
        sections = self._shapes.sections_at(self._path)
        others = self._beside() if all(section.is_open for section in sections) else []
        roots = [self._root, *(result.merged.visible_root for result in others)]
        offers = key_offers(self._shapes, roots, self._path)
        return (offer for offer in offers if offer.label not in own)

    def _references(self) -> Iterator[Offer]:
        typed = self._cursor.typed
        start = typed[: typed.rfind(".") + 1]
        for offer in key_offers(self._shapes, [self._view.result.merged.root], ConfigView.absolute(start, self._path)):
            yield offer._replace(label=start + offer.label)

    def _defaults(self) -> Iterator[Offer]:
        """An entry is a group with its option, or the path of a file."""
        view, cursor = self._view, self._cursor
        assert view.selection
        repository = view.selection.tree.repository
        if len(cursor.path) > 2:
            yield from (Offer(option, OfferKind.FILE) for option in repository.options(view.group_of(cursor.path[2])))
            return
        own = view.group_of("")
        for group in repository.subgroups(""):
            is_below = group.startswith(f"{own}/".lstrip("/")) and not cursor.typed.startswith("/")
            name = group[len(own) :].lstrip("/") if is_below else f"/{group}"
            yield self._as_key(Offer(name, OfferKind.FOLDER, "group"))
        stem = os.path.splitext(os.path.basename(view.path))[0]
        yield from (Offer(name, OfferKind.FILE) for name in ("_self_", *repository.options(own)) if name != stem)

    def _values(self) -> Iterator[Offer]:
        view, typed = self._view, self._cursor.typed
        key = next((key for key in reversed(self._path) if not key.isdecimal()), "")
        directives, folder = view.trial.loader.options.rules.directives, os.path.dirname(view.path)
        if (
            key in directives
            or key == "_base_"
            or (directives.includes and self._path[:1] == (directives.includes.key,))
        ):
            offers = file_offers(folder, typed, (*CONFIG_SUFFIXES, self._format))
            yield from (each for each in offers if os.path.normpath(os.path.join(folder, each.label)) != view.path)
            return
        shapes = self._shapes.shapes_at(self._path)
        yield from choice_offers(dict.fromkeys(choice for shape in shapes for choice in choices_of(shape)))
        if key in _NAME_A_CLASS:
            yield from self._dotted_names()
        elif key == "type":
            yield from (Offer(name, OfferKind.CLASS) for name in view.review.code.registered)
        options = (option for shape in shapes for option in shape.alternatives())
        if "/" in typed or any(isinstance(option, Leaf) and option.is_path for option in options):
            yield from file_offers("", typed)

    def _dotted_names(self) -> Iterator[Offer]:
        code, start = self._view.review.code, self._cursor.typed.rpartition(".")[0]
        package = look_up(code.index, start, os.path.dirname(self._view.path), code.roots) if start else None
        names = known_members(code.index, package) if isinstance(package, Path) else []
        return (Offer(f"{start}.{name}", OfferKind.CLASS) for name in dict.fromkeys(names) if not name.startswith("_"))

    def _as_key(self, offer: Offer) -> Offer:
        """With what follows a key in this format, unless the line goes on."""
        if self._cursor.is_quoted or re.match(r"\s*[^\s#,)}\]]", self._rest):
            return offer
        is_top = not self._cursor.path
        forms = {".py": "{} = " if is_top else "{}=", ".toml": "{} = ", ".json": '"{}": '}
        return offer._replace(text=forms.get(self._format, "{}: ").format(offer.label))

    def _as_value(self, offer: Offer) -> Offer:
        label = offer.label
        if self._cursor.is_quoted or self._format in _YAML or re.fullmatch(r"-?[\d.]+", label):
            return offer
        if label in _NOT_TEXT:
            return offer._replace(label=label.title()) if self._format == ".py" else offer
        return offer._replace(text=json.dumps(label))
