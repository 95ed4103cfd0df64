"""Works out `${...}`, `???` and evaluated values, on demand. A reference sees the decoded value."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

from setpoint.diagnostics.hints import shortened, suggest
from setpoint.diagnostics.limits import MAX_CHAIN, MAX_NESTING, PastLimit, check_size, too_deep
from setpoint.diagnostics.report import Finding
from setpoint.diagnostics.spans import Span
from setpoint.engine.decode.context import Decoding
from setpoint.engine.forms import given_value, keys_of, revealed
from setpoint.engine.interpolation.expansion import Expanded, Referenced, SizeMeter
from setpoint.engine.interpolation.resolvers import (
    STANDARD,
    KnownOnlyAtLaunch,
    Resolver,
    Unresolvable,
    program_resolver,
)
from setpoint.engine.mistakes.hints import ReferenceHints
from setpoint.engine.navigation import Cursor
from setpoint.engine.result import Computation, Computations
from setpoint.formats.calls import is_outside_call
from setpoint.formats.edits import split_key
from setpoint.formats.nodes import (
    ITEM,
    WORD,
    KeyPath,
    MappingNode,
    Node,
    ScalarNode,
    SequenceNode,
    TaggedNode,
    ValueNode,
    dotted,
    is_within,
)
from setpoint.formats.templates import (
    MISSING,
    Reference,
    Resolution,
    Template,
    TemplateError,
    TemplateLimit,
    parse_template,
)
from setpoint.formats.untyped import is_computed, read_untyped
from setpoint.schema.codecs.basic import BASIC, BOOL_WORDS
from setpoint.schema.encoder import Encoder, Opaque, Unfilled, has_secret
from setpoint.schema.queries import is_secret
from setpoint.schema.sections import Section
from setpoint.schema.shapes import FAILED, REQUIRED, UNTYPED, Shape
from setpoint.secrets.scrubber import MASK
from setpoint.values.bases import Holder
from setpoint.values.trees import contains


class _NotComputed(Exception):
    """The value cannot be computed. The cause is already reported."""


class Interpolator:
    """Computes each value once. It is the `Evaluation` that resolvers get."""

    def __init__(self, context: Decoding) -> None:
        self._context = context
        self._redactor = context.redactor
        self._options = context.merger.options
        self._resolvers = {**STANDARD, **self._options.rules.resolvers}
        self.navigator = context.merger
        self.run = self._options.run
        self.computations = Computations()
        self.open_values: set[Span] = set()
        self.cache: dict[str, Any] = {}
        self.chain: list[Computation] = []
        self._referenced: dict[KeyPath, Referenced] = {}
        self._spans: dict[tuple[object, ...], ScalarNode] = {}  # one place for all the uses of an alias
        self._parsed = cache(parse_template)  # trees repeat their references
        self._meter = SizeMeter()
        self._values = self._text = 0

    @property
    def current(self) -> Computation:
        return self.chain[-1]

    # One computed value

    def expand(self, context: Decoding, node: Node, shape: Shape, path: KeyPath) -> Node | None:
        """The node for the context to decode in place of a computed one, or None if it cannot be computed."""
        if isinstance(node, ScalarNode) and node.text == MISSING:
            if self._options.leaves_open:
                return self._unfilled(node)
            context.mistakes.unanswered(node, path)
            return None

        scalar = node if isinstance(node, ScalarNode) else _expression_of(node)
        work = self.computations.get(path)
        if work in self.chain:
            self._report_cycle(work)
            return None
        if work is None or work.template != scalar.text:
            work = Computation(scalar, path, context.report.trial())
            self._compute(work, is_expression=scalar is not node)
        self._count_chain(work.height)
        context.report.extend(work.report.findings)

        if work.value is FAILED:
            return self._unfilled(scalar) if work.is_open and not work.report.failed() else None
        if work.is_word and isinstance(work.value, str):
            if shape is not UNTYPED:
                return ScalarNode(work.value, WORD, node.source.verbatim(), node.line, node.column)
            if work.value.lower() in BOOL_WORDS and _has_bool_default(scalar):
                return ValueNode(BOOL_WORDS[work.value.lower()], node)
        return ValueNode(work.value, node, trusted=shape is UNTYPED and not context.in_target)

    def _compute(self, work: Computation, *, is_expression: bool) -> None:
        self.computations[work.path] = work
        self.chain.append(work)
        try:
            self._count_chain(len(self.chain) - 1)
            work.height = 1
            parts = self._parsed(work.template).parts
            if is_expression:
                parts = [Resolution("eval", [Template(parts, quoted=True)], 0, len(work.template))]
            is_one_part = len(parts) == 1 and parts[0] != ""
            work.is_word = is_one_part and _reads_variable(parts[0])
            work.value = self.evaluate(Template(parts, quoted=not is_one_part), typed=False)
        except TemplateLimit as error:
            raise PastLimit(str(error), work.node) from None
        except TemplateError as error:
            self._fail(None, f"is not a valid interpolation: {error}", r"for the text `${` itself, write `\${`")
        except _NotComputed:
            pass
        finally:
            self.chain.pop()
        if self._redactor.covers(work.path) and work.value is not FAILED:
            self.navigator.mark_secret(ValueNode(work.value, work.node))
            self._redactor.spans.add(work.node)

    def _unfilled(self, node: ScalarNode) -> Node:
        self.open_values.add(node)
        return ValueNode(Unfilled(node.text), node)

    def _left_open(self) -> _NotComputed:
        self.current.is_open = True
        return _NotComputed()

    def _report_cycle(self, start: Computation) -> None:
        chain = [*self.chain[self.chain.index(start) :], start]
        notes = [" -> ".join(dotted(work.path) for work in chain)]
        message = f"`{dotted(start.path)}` refers back to itself"
        start.report.error("cycle", message, start.node, "give one of them a plain value", notes)

    def _fail(
        self, part: Reference | Resolution | None, problem: str, help: str | None = None, absent: KeyPath | None = None
    ) -> _NotComputed:
        """Report that a part of the current template, or the whole of it, has a problem."""
        work = self.current
        at, text = work.node, work.template
        if part:
            text = text[part.start : part.end]
        if self._redactor.covers(work.path):
            self._redactor.spans.add(at)
            text = MASK
            if part:
                problem, help = "cannot be computed", None
        elif (column := (at.source.line(at.line) or "").find(text, max(0, at.column - 1))) >= 0:
            span = (text, ITEM, at.source, at.line, column + 1, len(text))
            at = self._spans.setdefault(span, ScalarNode(*span))
        subject = f"`{shortened(text)}`" if text else "the `eval` tag"
        message = f"{subject} in `{dotted(work.path)}` {problem}"
        work.report.add(Finding("bad-reference", "error", message, at, help, absent=absent))
        return _NotComputed()

    # Limits

    def _count_chain(self, height: int) -> None:
        """Note that the current value depends on a chain of this many computed values."""
        if self.chain:
            self.current.height = max(self.current.height, height + 1)
            if height >= MAX_CHAIN:
                message = f"the interpolation is deeper than the limit of {MAX_CHAIN} levels"
                raise PastLimit(message, self.current.node)

    def _spend(self, values: int, text: int) -> None:
        self._values += values
        self._text += text
        check_size(self._values, self._text, self.current.node)

    def _used(self, copied: Expanded) -> Any:
        if copied.failed:
            raise _NotComputed
        if type(copied.data) is Unfilled:
            raise self._left_open()
        self._spend(copied.values, copied.text)
        if len(self.current.path) + copied.depth > MAX_NESTING:
            raise too_deep(self.current.node)
        return copied.data

    # The parts of a template

    def evaluate(self, item: Any, *, typed: bool = True) -> Any:
        if isinstance(item, str):
            return item
        if isinstance(item, Reference):
            return self.reference(self.evaluate(item.key), item)
        if isinstance(item, Resolution):
            return self._resolve(item)
        if isinstance(item, Template):
            return self._evaluate_text(item, typed=typed)
        if isinstance(item, dict):
            keys = self.each([Template([text], quoted) for text, quoted in item])
            return dict(zip(keys, self.each(list(item.values())), strict=True))
        return self.each(item)

    def _evaluate_text(self, text: Template, *, typed: bool) -> Any:
        if len(text.parts) == 1 and text.quoted and type(text.parts[0]) is str:  # most keys
            self._spend(0, len(text.parts[0]))
            return text.parts[0]
        if len(text.parts) == 1 and not text.quoted:
            [part] = text.parts
            if type(part) is str and typed:
                return read_untyped(ScalarNode(part, ITEM, self.current.node.source))
            return self.evaluate(part)
        texts = [self.text_of(part) for part in self.each(text.parts)]
        self._spend(0, sum(len(part) for part in text.parts if isinstance(part, str)))
        return "".join(texts)

    def each(self, items: list[Any]) -> list[Any]:
        values = []
        for item in items:
            try:
                values.append(self.evaluate(item))
            except _NotComputed:
                values.append(FAILED)
        if any(value is FAILED for value in values):
            raise _NotComputed
        return values

    def is_word(self, part: Reference | Resolution) -> bool:
        if isinstance(part, Resolution):
            return _reads_variable(part)
        if not all(isinstance(piece, str) for piece in part.key.parts):
            return False
        self.reference("".join(part.key.parts), part)  # it is known by now, and this tells its path
        return self._holds_word(self.current.inputs.pop())

    def _holds_word(self, path: KeyPath) -> bool:
        """A lone reference passes a variable's text on, also one to a section around it."""
        for _ in range(MAX_CHAIN):
            around = (self.computations.get(path[:end]) for end in range(len(path), 0, -1))
            work = next(filter(None, around), None)
            if work is None or work.is_word:
                return work is not None and work.path == path
            if [type(part) for part in self._parsed(work.template).parts] != [Reference] or not work.inputs:
                return False
            path = work.inputs[-1] + path[len(work.path) :]
        return False

    def text_of(self, value: Any) -> str:
        return str(self.data_of(value))

    def data_of(self, value: Any) -> Any:
        if type(value) in BASIC:
            return value
        plain = Encoder(self.navigator.catalog).encode(revealed(value), UNTYPED)
        if contains(plain, Opaque | Holder):
            raise self._fail(None, "puts into text a value that has no spelling", "refer to one of its parts")
        return plain

    def value_of(self, node: Node) -> Any:
        trial = self._context.trial()
        value = trial.decode(node, UNTYPED, self.current.path)
        self.current.report.extend(trial.report.findings)
        return value

    def written_config(self) -> Any:
        as_written = self._context.trial()
        as_written.raw = True
        values = as_written.decode(self.navigator.root, UNTYPED, ())
        return Encoder(self.navigator.catalog, masks=False).encode(values, UNTYPED)

    def keys_at(self, path: KeyPath) -> list[str] | None:
        place = self.navigator.find(path)
        if place is None or place.node is None:
            raise KeyError(*path[-1:])
        mapping = self.navigator.mapping(place.node, place.shape)
        if mapping is None:
            return None
        return keys_of(mapping, self.navigator.form(place.shape, mapping))

    # Resolvers

    def _resolve(self, call: Resolution) -> Any:
        if call.name in self._options.resolvers:
            resolver = program_resolver(self._options.resolvers[call.name])
        elif call.name in self._resolvers:
            resolver = self._resolvers[call.name]
        else:
            raise self._unknown_resolver(call)
        try:
            answer = self._answer(resolver, call)
        except Unresolvable as error:
            if self._options.leaves_open and isinstance(error, KnownOnlyAtLaunch):
                raise self._left_open() from None
            raise self._fail(call, str(error), error.help) from None
        return self._used(self._meter.measure(answer))

    def _unknown_resolver(self, call: Resolution) -> _NotComputed:
        if self._options.leaves_open:
            left_open = self._left_open()
            self.each(call.arguments)  # a broken reference among them is still one
            return left_open
        hint = str(suggest(call.name, [*self._options.resolvers, *self._resolvers], "resolvers"))
        if "?" not in hint:
            hint += "."
        remedy = f'{hint} To add one, pass `resolvers={{"{call.name}": function}}`'
        return self._fail(call, f"calls `{call.name}`, which only the program's own code can define", remedy)

    def _answer(self, resolver: Resolver, call: Resolution) -> Any:
        """A run keeps its answers from one attempt to the next."""
        if not (self.run and self.run.is_own):
            return resolver(self, call)
        template = self.current.template
        written = template[call.start : call.end]
        if not is_outside_call(call, template) or template.count(written) > 1:  # two draws must not become one
            return resolver(self, call)
        return self.run.answers.call(dotted(self.current.path), written, lambda: resolver(self, call))

    def run_own(self, call: Resolution, answer: Callable[[], Any]) -> Any:
        try:
            return answer()
        except (_NotComputed, RecursionError, PastLimit, Unresolvable):
            raise
        except Exception as error:
            raise self._fail(call, self._redactor.scrub(f"failed with {type(error).__name__}: {error}")) from None

    # References

    def reference(self, key: str, part: Reference | Resolution, *, optional: bool = False) -> Any:
        work = self.current
        dots = len(key) - len(key.lstrip("."))
        keys = _split_reference(key[dots:])
        if keys is None or (dots > len(work.path) and not optional):
            raise self._fail(part, "does not name a key")
        if dots > len(work.path):
            return REQUIRED
        if dots:
            keys = work.path[: len(work.path) - dots] + keys

        place = self._locate(keys, None if optional else part)
        if place is None or (optional and isinstance(place.node, ScalarNode) and place.node.text == MISSING):
            return REQUIRED
        work.inputs.append(place.path)
        if place.path not in self._referenced:
            self._referenced[place.path] = self._read(place)
        referenced = self._referenced[place.path]
        self._count_chain(referenced.height)
        if referenced.holds_secret or self._redactor.covers(place.path):
            self._redactor.cover(work.path)
        return self._used(referenced.value)

    def _read(self, place: Cursor) -> Referenced:
        """Its mistakes are reported when the tree is decoded, at its own key."""
        path, node, shape = place
        assert node is not None
        work = self.current
        height_so_far, work.height = work.height, 1
        value = self._context.trial().decode(node, shape, path)
        height, work.height = work.height - 1, max(height_so_far, work.height)

        measured, holds_secret = self._meter.measure(value), False
        if self._redactor.strict and not measured.failed:  # the fields of a default instance are never decoded
            holds_secret = has_secret(Encoder(self.navigator.catalog, self._redactor.paths).encode(value, shape, path))
        return Referenced(measured, height, holds_secret)

    def _locate(self, wanted: KeyPath, part: Reference | Resolution | None) -> Cursor | None:
        """Without a part to report, a key that is absent gives None."""
        navigator = self.navigator
        wanted = navigator.usual_path(wanted)
        if navigator.notes.traits.has_renames:
            wanted = navigator.reporting_to(self.current.report).renamer.reference(wanted, self.current.node)
        place = navigator.top
        for key in wanted:
            place = self._passable(place)
            child = navigator.child(place, key)
            if child is None and isinstance(place.node, MappingNode) and key in place.node.entries:
                child = Cursor((*place.path, key), place.node.entries[key], UNTYPED)  # an unknown key, tolerated
            if child is None or child.node is None:
                if part is None:
                    return None
                raise self._absent(part, place, key)
            place = child
        return place

    def _passable(self, place: Cursor) -> Cursor:
        """A place on the way to a key. If it is computed, its value stands in for it."""
        path, node, shape = place
        assert node is not None
        if is_secret(shape):
            self.navigator.mark_secret(node, path)
        if not is_computed(node) or isinstance(self.navigator.try_open(node, shape), MappingNode | SequenceNode):
            return place
        node = self.expand(self._context.trial(), node, shape, path)  # a mistake is reported at its own key
        if node is None:
            raise _NotComputed
        if type(given_value(node)) is Unfilled:
            raise self._left_open()
        return Cursor(path, node, shape)

    def _absent(self, part: Reference | Resolution, parent: Cursor, key: str) -> _NotComputed:
        is_incomplete = self._context.report.incomplete
        if self._options.leaves_open and (is_incomplete or is_within(parent.path, self.navigator.unread)):
            return self._left_open()
        form = self.navigator.form_at(parent)
        fields = form.matches(key) if isinstance(form, Section) else []
        if is_incomplete or (fields and fields[0].default is REQUIRED):
            return _NotComputed()  # the missing file or value is the mistake
        path = (*parent.path, key)
        if fields:
            return self._fail(part, f"refers to `{dotted(path)}`, which has no value until its class is built")
        return self._fail(
            part, f"refers to `{dotted(path)}`, which does not exist", self._hints.hint(parent, key), path
        )

    @cached_property
    def _hints(self) -> ReferenceHints:
        return ReferenceHints(self.navigator)


def _reads_variable(part: object) -> bool:
    return isinstance(part, Resolution) and part.name in ("env", "oc.env")


def _split_reference(key: str) -> KeyPath | None:
    if not key:
        return ()
    keys = split_key(key.replace(".[", "["))
    if keys is None and "=" in key:  # on a command line it would end the key
        return tuple(key.split("."))
    return keys


def _expression_of(node: Node) -> ScalarNode:
    """The text under an `eval` tag, which PyYAML's users write as a list of one argument."""
    inner = node.node if isinstance(node, TaggedNode) else node
    if isinstance(inner, SequenceNode) and len(inner.items) == 1:
        [inner] = inner.items
    if isinstance(inner, ScalarNode):
        return inner
    return ScalarNode("", ITEM, *node.position)


def _has_bool_default(variable: ScalarNode) -> bool:
    """As in `${env:USE_EMA,false}`, whose text would turn the feature on. Another tool's files keep their own rule."""
    default = variable.text.rpartition(",")[2].removesuffix("}").strip()
    return not variable.source.scalars and isinstance(read_untyped(ScalarNode(default, ITEM, variable.source)), bool)
