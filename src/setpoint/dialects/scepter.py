"""SCEPTER as a dialect: YAML 1.1 with no references, `KEY VALUE` overrides, and defaults for `ENV`."""

from __future__ import annotations

import os
import re

from setpoint.argv.binder import Binder
from setpoint.argv.words import Token, command_line_place
from setpoint.diagnostics.spans import DEFAULTS, FLAGS, Source, Span
from setpoint.dialects.hydra.scalars import read_scalar as read_yaml_1_1
from setpoint.engine.dialect import Dialect
from setpoint.engine.merge.layers import step, with_layers
from setpoint.engine.merge.merger import Merger
from setpoint.engine.merge.overrides import apply_edit
from setpoint.engine.merged import Merged
from setpoint.engine.options import Rules
from setpoint.formats.edits import ADD, SET, Edit, split_key
from setpoint.formats.nodes import PLAIN, WORD, MappingNode, Node, ScalarNode, ValueNode
from setpoint.formats.untyped import SWITCHES, is_null, is_quoted, read_plain
from setpoint.schema.shapes import UNTYPED

_ENV_DEFAULTS = {
    "SEED": 2023,
    "USE_PL": False,
    "BACKEND": "nccl",
    "SYNC_BN": False,
    "CUDNN_DETERMINISTIC": True,
    "CUDNN_BENCHMARK": False,
}
_OWN = Span(Source("SCEPTER's defaults", DEFAULTS))


def _read_in_file(node: ScalarNode) -> object:
    """`${NAME}` is that variable if it is set. Otherwise it stays, as prompts use it for a placeholder."""
    if "${" in node.text:
        return re.sub(r"\$\{(\w+)\}", lambda match: os.environ.get(match[1], match[0]), node.text)
    return read_yaml_1_1(node)


def _read_in_override(node: ScalarNode) -> object:
    """As on setpoint's own command line, but `off` is what it is in a file."""
    text = node.text
    if text in SWITCHES:
        return read_yaml_1_1(ScalarNode(text, PLAIN, node.source))
    if is_quoted(text):
        return text[1:-1]
    return None if text == "None" else text and read_plain(text)


def _bind(binder: Binder) -> None:
    tokens = binder.tokens
    while tokens:
        token = Token(tokens.take())
        key = token.name
        path = split_key(key.removeprefix("+"))
        if path is None:
            _report_bad_pair(binder, token, "is not a key")
            return
        if token.value is None and not tokens:
            _report_bad_pair(binder, token, "has no value")
            return
        source = Source(f"override {key}", FLAGS).verbatim()
        source.scalars = _read_in_override
        at = token.name_place(Span(source))
        value = token.value or tokens.take()
        action = ADD if key.startswith("+") else SET
        binder.request.edits.append(Edit(action, path, value.scalar(WORD, at), at))


def _report_bad_pair(binder: Binder, token: Token, problem: str) -> None:
    remedy = "overrides are pairs of words, as in `SOLVER.MAX_STEPS 100`; put a value with spaces in quotes"
    binder.report.skip("bad-argument", f"`{token.name}` {problem}", token.name_place(command_line_place()), remedy)


def _apply_overrides(merger: Merger, edits: list[Edit]) -> None:
    _add_env_defaults(merger)  # first, so that an override finds these keys
    for edit in edits:
        apply_edit(merger, edit)
    env = _env(merger)
    if not (isinstance(env, MappingNode) and "SEED" in env.entries):
        merger.report.error("invalid-value", "`ENV` must be a mapping, such as `{SEED: 1}`", env)


def _env(merger: Merger) -> Node | None:
    node = merger.node_at(("ENV",))
    return node and merger.try_open(node, UNTYPED)


def _add_env_defaults(merger: Merger) -> None:
    """A config that has an `ENV` of its own gets only the seed."""
    env = _env(merger)
    if env is None or is_null(env):
        merger.add(ValueNode({"ENV": _ENV_DEFAULTS}, _OWN))
    elif isinstance(env, MappingNode) and "SEED" not in env.entries:
        merger.add(ValueNode({"ENV": {"SEED": _ENV_DEFAULTS["SEED"]}}, _OWN))


class _Scepter(Dialect):
    def bind(self, binder: Binder) -> None:
        _bind(binder)

    def merge(self, start: Merged) -> Merged:
        merged = with_layers(start, start.request.layers)
        if merged.report.incomplete:  # any key may be in what could not be read
            return merged
        return step(merged, lambda merger: _apply_overrides(merger, start.request.edits))


SCEPTER = _Scepter(Rules("scepter", scalars=_read_in_file, interpolates=False))
