"""What a run has stored repeats its overrides, also those that nobody then knew for secrets."""

from __future__ import annotations

from setpoint.dialects.hydra.grammar import bind
from setpoint.dialects.hydra.override_names import dirname
from setpoint.engine.dialect import parse_words
from setpoint.engine.forms import children_of, given_value
from setpoint.engine.given_texts import texts_in
from setpoint.engine.navigation import Cursor, Navigator
from setpoint.formats.nodes import QUOTED, KeyPath, Node, ScalarNode, SequenceNode, is_within
from setpoint.formats.python.variants import with_node
from setpoint.schema.shapes import UNTYPED
from setpoint.secrets.scrubber import MASK

_TASK = ("overrides", "task")
_NAME = ("job", "override_dirname")
_SETTINGS = ("job", "config", "override_dirname")
_FOLDER = ("runtime", "output_dir")


def without_secrets(hydra: Node, config: Navigator) -> Node:
    """The `hydra` node without the overrides that set a secret or a credential of the config."""

    def part(path: KeyPath) -> Node:
        return config.node_below(Cursor((), hydra, UNTYPED), path) or _text("", hydra)

    words = list(children_of(part(_TASK)).values())
    kept = [word for word in words if not sets_secret(str(given_value(word)), config)]
    if kept == words:
        return hydra

    settings = {key: given_value(node) for key, node in children_of(part(_SETTINGS)).items()}
    settings["exclude_keys"] = list(map(given_value, children_of(part((*_SETTINGS, "exclude_keys"))).values()))
    name, earlier_name = dirname([str(given_value(word)) for word in kept], settings), given_value(part(_NAME))
    changed = with_node(hydra, _TASK, SequenceNode(kept, *part(_TASK).position))
    changed = with_node(changed, _NAME, _text(name, part(_NAME)))
    folder = str(given_value(part(_FOLDER)))
    if earlier_name and earlier_name != name and earlier_name in folder:
        changed = with_node(changed, _FOLDER, _text(folder.replace(earlier_name, MASK), part(_FOLDER)))
    return changed


def _text(text: str, at: Node) -> Node:
    return ScalarNode(text, QUOTED, *at.position)


def sets_secret(word: str, config: Navigator) -> bool:
    """A word that cannot be read may set one."""
    secrets = [*config.redactor.paths, *(at.path for at in config.markable_places() if config.is_declared_secret(at))]
    edits = parse_words(bind, config.options, [word]).edits
    for edit in edits:
        place = config.find(edit.path)
        path = place.path if place else edit.path
        if is_within(path, secrets):
            return True
        for given in texts_in(edit.value, path):
            if is_within(given.path, secrets) or config.redactor.credentials.within(given.path, given.text):
                return True
    return not edits
