"""Works out `${...}`, `???` and evaluated values, on demand. A reference sees the decoded value."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

from setpoint.diagnostics.hints import shortened, suggest
from setpoint.diagnostics.limits import MAX_CHAIN, MAX_NESTING, PastLimit, check_size, too_deep
from setpoint.diagnostics.model import MASK
from setpoint.diagnostics.report import Finding, Report
from setpoint.engine.expansion import Expanded, Weigher
from setpoint.engine.merge import Merger
from setpoint.engine.resolvers import STANDARD, KnownOnlyAtLaunch, Unresolvable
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
    TemplateError,
    TemplateLimit,
    Text,
    parse_template,
)
from setpoint.formats.untyped import is_computed, read_untyped
from setpoint.schema.annotations import is_secret_class
from setpoint.schema.encoder import Encoder, Opaque, Unfilled, contains, has_secret
from setpoint.schema.queries import is_secret
from setpoint.schema.sections import Section
from setpoint.schema.shapes import FAILED, REQUIRED, UNTYPED, Shape
from setpoint.values.bases import Holder

if TYPE_CHECKING:
    from setpoint.engine.decode import Decoder
    from setpoint.engine.misplaced import ReferenceHints


class NotComputed(Exception):
    """The value cannot be computed. The cause is already reported."""


class Computation:
    """One computed value: how it was written, what went into it, and what came out."""

    def __init__(self, node: ScalarNode, path: KeyPath, report: Report) -> None:
        self.node = node
        self.path = path
        self.value: Any = FAILED
        self.inputs: list[KeyPath] = []
        self.report = report  # its own, because a trial may be the first to ask for the value
        self.height = 1
        self.is_word = False  # the text of a variable, to be read as if it stood on the command line
        self.uses_run_folder = False
        self.is_open = False  # it depends on what only the program can tell


class Interpolator:
    def __init__(self, decoder: Decoder) -> None:
        self.decoder = decoder
        self.merger = decoder.merger
        self.report = decoder.report
        self.redactor = decoder.redactor
        self.own_resolvers = decoder.state.loader.resolvers
        self.leaves_open = decoder.state.loader.leaves_open
        self.run = decoder.state.loader.run
        self.resolvers = {**STANDARD, **decoder.state.loader.dialect.resolvers}
        self.computations: dict[KeyPath, Computation] = {}
        self.cache: dict[str, Any] = {}  # what the resolvers keep for the length of a load
        self.chain: list[Computation] = []  # the values being computed, each waiting for the next
        self._referenced: dict[KeyPath, tuple[Expanded, int]] = {}
        self._sensitive: set[KeyPath] = set()  # the referenced keys that are secret, or hold a secret
        self._spans: dict[tuple[object, ...], ScalarNode] = {}  # one place for all the uses of an alias
        self._parsed = cache(parse_template)  # trees repeat their references
        self._weigher = Weigher()
        self._values = self._text = 0

    @property
    def current(self) -> Computation:
        return self.chain[-1]

    @cached_property
    def _hints(self) -> ReferenceHints:
        from setpoint.engine.misplaced import ReferenceHints

        return ReferenceHints(self.merger)

    def expand(self, node: Node, shape: Shape, path: KeyPath, decoder: Decoder) -> Node | None:
        """The node for `decoder` to decode in place of a computed one, or None if it cannot be computed."""
        if isinstance(node, ScalarNode) and node.text == MISSING:
            if self.leaves_open:
                return self._unfilled(node)
            decoder.mistakes.unanswered(node, path)
            return None
        scalar = node if isinstance(node, ScalarNode) else _expression(node)
        done = self.computations.get(path)
        if done in self.chain:
            self._cycle(done)
            return None
        if done is None or done.node.text != scalar.text:
            done = self._compute(Computation(scalar, path, decoder.report.trial()), evaluated=scalar is not node)
        self._count_chain(done.height)
        decoder.report.extend(done.report.findings)
        if done.value is FAILED:
            return self._unfilled(scalar) if done.is_open and not done.report.failed() else None
        if shape is not UNTYPED and done.is_word and isinstance(done.value, str):
            return ScalarNode(done.value, WORD, node.source.verbatim(), node.line, node.column)
        return ValueNode(done.value, node, trusted=shape is UNTYPED and not decoder.in_target)

    def _unfilled(self, node: ScalarNode) -> Node:
        self.merger.state.open_values.add(node)
        return ValueNode(Unfilled(node.text), node)

    def _left_open(self) -> NotComputed:
        self.current.is_open = True
        return NotComputed()

    def _compute(self, work: Computation, *, evaluated: bool) -> Computation:
        self.computations[work.path] = work
        self.chain.append(work)
        try:
            self._count_chain(len(self.chain) - 1)
            work.height = 1
            template = self._parsed(work.node.text)
            if evaluated:
                template = Text([Resolution("eval", [Text(template.parts, quoted=True)], 0, len(work.node.text))])
            whole = template.parts[0] if len(template.parts) == 1 else None
            work.is_word = isinstance(whole, Resolution) and whole.name in ("env", "oc.env")
            work.value = self.evaluate(template if whole else Text(template.parts, quoted=True), typed=False)
        except TemplateLimit as error:
            raise PastLimit(str(error), work.node) from None
        except TemplateError as error:
            self.fail(None, f"is not a valid interpolation: {error}", r"for the text `${` itself, write `\${`")
        except NotComputed:
            pass
        finally:
            self.chain.pop()
        if self.redactor.covers(work.path) and work.value is not FAILED:
            self.merger.mark_secret(ValueNode(work.value, work.node))
            self.redactor.spans.add(work.node)
        return work

    def _count_chain(self, height: int) -> None:
        """Note that the current value depends on a chain of this many computed values."""
        if self.chain:
            self.chain[-1].height = max(self.chain[-1].height, height + 1)
            if height >= MAX_CHAIN:
                message = f"the interpolation is deeper than the limit of {MAX_CHAIN} levels"
                raise PastLimit(message, self.current.node)

    def _cycle(self, start: Computation) -> None:
        chain = [*self.chain[self.chain.index(start) :], start]
        notes = [" -> ".join(dotted(work.path) for work in chain)]
        message = f"`{dotted(start.path)}` refers back to itself"
        start.report.error("cycle", message, start.node, "give one of them a plain value", notes)

    def fail(
        self, part: Reference | Resolution | None, problem: str, help: str | None = None, absent: KeyPath | None = None
    ) -> NotComputed:
        work = self.chain[-1]
        at, text = work.node, work.node.text[part.start : part.end] if part else work.node.text
        if self.redactor.covers(work.path):
            self.redactor.spans.add(at)
            text, problem, help = MASK, "cannot be computed" if part else problem, None if part else help
        elif (column := (at.source.line(at.line) or "").find(text, max(0, at.column - 1))) >= 0:
            span = (text, ITEM, at.source, at.line, column + 1, len(text))
            at = self._spans.setdefault(span, ScalarNode(*span))
        subject = f"`{shortened(text)}`" if text else "the `eval` tag"
        message = f"{subject} in `{dotted(work.path)}` {problem}"
        work.report.add(Finding("bad-reference", "error", message, at, help, absent=absent))
        return NotComputed()

    def evaluate(self, item: Any, *, typed: bool = True) -> Any:
        """The value of a template or of an argument. With `typed`, bare text may be a number, a bool or null."""
        if isinstance(item, Reference):
            return self.reference(self.evaluate(item.key), item)
        if isinstance(item, Resolution):
            return self._resolve(item)
        if isinstance(item, dict):
            keys = self.each([Text([text], quoted) for text, quoted in item])
            return dict(zip(keys, self.each(list(item.values())), strict=True))
        if not isinstance(item, Text):
            return item if isinstance(item, str) else self.each(item)
        if len(item.parts) == 1 and type(text := item.parts[0]) is str:  # most keys and arguments
            if not item.quoted:
                return read_untyped(ScalarNode(text, ITEM, self.current.node.source)) if typed else text
            self._spend(0, len(text))
            return text
        parts = self.each(item.parts)
        if len(parts) == 1 and not item.quoted:
            return parts[0]
        texts = [self.text_of(part) for part in parts]
        self._spend(0, sum(len(part) for part in item.parts if isinstance(part, str)))
        return "".join(texts)

    def each(self, items: list[Any]) -> list[Any]:
        """Evaluate all of them before giving up, so that each bad reference is reported."""
        values = []
        for item in items:
            try:
                values.append(self.evaluate(item))
            except NotComputed:
                values.append(FAILED)
        if any(value is FAILED for value in values):
            raise NotComputed
        return values

    def text_of(self, value: Any) -> str:
        if is_secret_class(type(value)):
            value = value.get_secret_value()
        plain = value if type(value) is str else Encoder(self.merger.catalog).encode(value, UNTYPED)
        if contains(plain, Opaque | Holder):
            raise self.fail(None, "puts into text a value that has no spelling", "refer to one of its parts")
        return str(plain)

    def _spend(self, values: int, text: int) -> None:
        self._values += values
        self._text += text
        check_size(self._values, self._text, self.current.node)

    def _used(self, result: Expanded) -> Any:
        if result.failed:
            raise NotComputed
        if type(result.data) is Unfilled:
            raise self._left_open()
        self._spend(result.values, result.text)
        if len(self.chain[-1].path) + result.depth > MAX_NESTING:
            raise too_deep(self.current.node)
        return result.data

    def _resolve(self, call: Resolution) -> Any:
        own: Callable[..., Any] | None = self.own_resolvers.get(call.name)
        standard = self.resolvers.get(call.name)
        if own is None and standard is None and self.leaves_open:
            self.current.is_open = True
            self.each(call.arguments)  # a broken reference among them is still one
            raise NotComputed
        if own is None and standard is None:
            known = [*self.own_resolvers, *self.resolvers]
            hint = suggest(call.name, known, "resolvers")
            remedy = f'{hint}{"" if "?" in str(hint) else "."} To add one, pass `resolvers={{"{call.name}": function}}`'
            raise self.fail(call, f"calls `{call.name}`, which only the program's own code can define", remedy)

        def work_out() -> Any:
            return self._call_own(own, call) if own else standard and standard(self, call)

        try:
            result = self._answer(call, work_out)
        except Unresolvable as error:
            if self.leaves_open and isinstance(error, KnownOnlyAtLaunch):
                raise self._left_open() from None
            raise self.fail(call, str(error), error.help) from None
        return self._used(self._weigher.weigh(result))

    def _answer(self, call: Resolution, work_out: Callable[[], Any]) -> Any:
        """A run keeps its answers from one attempt to the next."""
        if not (self.run and self.run.is_own):
            return work_out()
        from setpoint.formats.calls import is_outside_call

        text = self.current.node.text
        written = text[call.start : call.end]
        if not is_outside_call(call, text) or text.count(written) > 1:  # two draws must not become one
            return work_out()
        return self.run.answers.call(dotted(self.current.path), written, work_out)

    def _call_own(self, function: Callable[..., Any], call: Resolution) -> Any:
        from setpoint.engine.resolver_context import context_for, plain

        values = self.each(call.arguments)
        return self.run_own(call, lambda: plain(function(*values, **context_for(function, self, call))))

    def run_own(self, call: Resolution, answer: Callable[[], Any]) -> Any:
        """Run the program's own code for a call, and report its exception."""
        try:
            return answer()
        except (NotComputed, RecursionError, PastLimit, Unresolvable):
            raise
        except Exception as error:
            raise self.fail(call, self.redactor.scrub(f"failed with {type(error).__name__}: {error}")) from None

    def reference(self, key: str, part: Reference | Resolution, *, optional: bool = False) -> Any:
        """The value of a key. With `optional`, REQUIRED stands for one that is absent."""
        work = self.chain[-1]
        dots = len(key) - len(key.lstrip("."))
        keys = split_key(key[dots:].replace(".[", "[")) if key[dots:] else ()
        if keys is None and "=" in key:  # on a command line it would end the key
            keys = tuple(key[dots:].split("."))
        if optional and keys is not None and dots > len(work.path):
            return REQUIRED
        if keys is None or dots > len(work.path):
            raise self.fail(part, "does not name a key")
        found = self._locate(work.path[: len(work.path) - dots] + keys if dots else keys, None if optional else part)
        if found is None or (optional and isinstance(found[1], ScalarNode) and found[1].text == MISSING):
            return REQUIRED
        path, node, shape = found
        work.inputs.append(path)
        if path not in self._referenced:
            height, work.height = work.height, 1
            value = self.decoder.value_of(node, shape, path)
            self._referenced[path] = self._weigher.weigh(value), work.height - 1
            work.height = max(height, work.height)
            if self._holds_secret(value, shape, path):
                self._sensitive.add(path)
        result, height = self._referenced[path]
        self._count_chain(height)
        if self.redactor.covers(path) or path in self._sensitive:
            self.redactor.paths.add(work.path)
        return self._used(result)

    def _holds_secret(self, value: Any, shape: Shape, path: KeyPath) -> bool:
        """Whether output would mask a part of it. The fields of a default instance are never decoded."""
        if not (self.redactor.strict or self.redactor.paths) or self._weigher.weigh(value).failed:
            return False
        return has_secret(Encoder(self.merger.catalog, self.redactor.paths).encode(value, shape, path))

    def _locate(self, wanted: KeyPath, part: Reference | Resolution | None) -> tuple[KeyPath, Node, Shape] | None:
        merger = self.merger
        path: KeyPath = ()
        node: Node | None = merger.state.root
        shape = merger.catalog.root
        if merger.state.traits.has_renames:
            wanted = Merger(merger.state, self.current.report).renamer.reference(wanted, self.current.node)
        for key in wanted:
            if node and is_secret(shape):
                self.merger.mark_secret(node, path)
            if node and is_computed(node) and not isinstance(merger.try_open(node, shape), MappingNode | SequenceNode):
                node = self.expand(node, shape, path, self.decoder.trial())  # a mistake is reported at its own key
                if node is None:
                    raise NotComputed
                if type(getattr(node, "value", None)) is Unfilled:
                    raise self._left_open()
            found = merger.child(node, shape, key, path) if node else None
            if found is None and isinstance(node, MappingNode) and key in node.entries:  # an unknown key, tolerated
                found = key, node.entries[key], UNTYPED
            if found is None or found[1] is None:
                if part is None:
                    return None
                raise self._absent(part, node, shape, path, key)
            path, node, shape = (*path, found[0]), found[1], found[2]
        assert node is not None
        return path, node, shape

    def _absent(
        self, part: Reference | Resolution, node: Node | None, shape: Shape, path: KeyPath, key: str
    ) -> NotComputed:
        form = self.merger.form(shape, self.merger.try_open(node, shape)) if node else None
        fields = form.matches(key) if isinstance(form, Section) else []
        stack = self.merger.state.stack
        if self.leaves_open and (self.report.incomplete or (stack and is_within(path, stack.unread))):
            return self._left_open()
        if self.report.incomplete or (fields and fields[0].default is REQUIRED):
            return NotComputed()  # the missing file or value is the mistake
        if fields:
            return self.fail(part, f"refers to `{dotted((*path, key))}`, which has no value until its class is built")
        hint = self._hints.hint(node, shape, path, key)
        return self.fail(part, f"refers to `{dotted((*path, key))}`, which does not exist", hint, (*path, key))


def _expression(node: Node) -> ScalarNode:
    """The text under an `eval` tag, which PyYAML's users write as a list of one argument."""
    inner = node.node if isinstance(node, TaggedNode) else node
    inner = inner.items[0] if isinstance(inner, SequenceNode) and len(inner.items) == 1 else inner
    return inner if isinstance(inner, ScalarNode) else ScalarNode("", ITEM, *node.position)
