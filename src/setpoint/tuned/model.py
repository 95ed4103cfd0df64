"""The one model behind every format: ordered rows, each for an architecture and some conditions."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from setpoint.diagnostics.hints import closest, fold, listed, suggest
from setpoint.diagnostics.model import Diagnostic, Origin
from setpoint.diagnostics.report import refusal
from setpoint.tuned.parameters import TunerView, default_picks, listed_picks, picked
from setpoint.tuned.products import architecture_of, is_architecture, model_of, product_words
from setpoint.values.trees import flat

UNKNOWN = "unknown"  # the architecture whose rows serve those that a table does not know
NO_GPU = "a machine with no GPU"
CPU = "cpu"  # the architecture whose rows such a machine takes, if the table has it

_MAX_CACHED_LOOKUPS = 10_000
_NO_VIEW = TunerView()  # as a default of the class, it also serves an older pickle, which has no view


class Condition(Protocol):
    """A row's condition on one selector."""

    def holds(self, value: Any) -> bool: ...

    def data(self) -> Any:
        """As a plain table spells it."""


@dataclass(frozen=True)
class Equals:
    value: Any

    def holds(self, value: Any) -> bool:
        return bool(value == self.value)

    def data(self) -> Any:
        return list(self.value) if isinstance(self.value, tuple) else self.value


class Required:
    """The default of a selector that has none."""


@dataclass(frozen=True)
class Selector:
    """One thing besides the architecture that picks a row.

    Attributes:
        kind: How a plain table declares it. A `nearest` one picks the row whose number is closest.
        read: Converts a caller's value, or its text, for the conditions. It raises ValueError with a remedy.
        default: The value for a look-up that leaves it out. It goes through `read` too.
    """

    kind: Literal["type", "value", "nearest"]
    read: Callable[[Any], Hashable]
    default: Any = Required


@dataclass(frozen=True)
class Measurement:
    """What a row's params gave when they were tuned.

    Attributes:
        metric: The part of the run's result.
        value: Its value.
        maximize: Whether higher is better.
        run: The run's folder, or empty text.
    """

    metric: str
    value: float
    maximize: bool
    run: str = ""

    def data(self) -> dict[str, Any]:
        """As a plain table spells it."""
        run = {"run": self.run} if self.run else {}
        return {"metric": self.metric, "highest" if self.maximize else "lowest": self.value, **run}


@dataclass(frozen=True)
class Row:
    """One row of a table.

    Attributes:
        arch: The architecture or device that it is for.
        params: The settings, as a nested dict. Empty for a row that only says that nothing is tuned here.
        origin: Where it starts.
        text: Its source text.
    """

    arch: str
    params: dict[str, Any]
    origin: Origin
    text: str
    _when: Mapping[str, Condition] = field(default_factory=dict, repr=False)
    _view: TunerView = field(default=_NO_VIEW, repr=False, compare=False)
    _measured: Measurement | None = field(default=None, repr=False, compare=False)

    @property
    def selectors(self) -> dict[str, Any]:
        """Its condition on each selector, as plain data."""
        return {name: condition.data() for name, condition in self._when.items()}


@dataclass(frozen=True)
class Answer:
    """The result of a look-up.

    Attributes:
        kind: `exact`; `fallback`, for a row that was tuned for something else; or `untuned`, if no row applies.
        params: The settings, as a nested dict that the caller may change. Empty if untuned.
        origin: Where the row starts, or None if untuned.
        text: The row's source text.
        arch: The architecture of the row, or None if untuned.
    """

    kind: Literal["exact", "fallback", "untuned"]
    params: dict[str, Any]
    origin: Origin | None = None
    text: str = ""
    arch: str | None = None
    _view: TunerView = field(default=_NO_VIEW, repr=False, compare=False)

    def tune_params(self, names: Sequence[str] | Mapping[str, str] | None = None) -> dict[str, list[Any]]:
        """The settings as Kernel Tuner takes them, `{"name": [value]}`. Empty if untuned.

        A header's values are as C++ writes them: an enumerator has its scope, and a bool is 0 or 1.

        Args:
            names: A list, in any order, of names in the row's `// CONFIG:` comment or of its parameters; or a dict
                from each name of your own to such a name. By default the comment's names. Without a comment, or if
                `read` was given `names`, every parameter.

        Raises:
            ConfigError: If a name cannot be placed.
        """
        if not self.params:
            return {}
        values = flat(self.params) | dict(self._view.spellings)
        if names is None:
            names = default_picks(values, self._view)
        picks = names if isinstance(names, Mapping) else listed_picks(names)
        return {name: [copied(value)] for name, value in picked(values, picks, self._view).items()}


class Table:
    """Iterating gives the rows. Of those that fit a look-up, the first wins.

    `known` architectures are untuned where they have no row; any other takes the rows of `unknown`.
    `stand_ins` names, for an architecture without rows of its own, another whose rows it takes.

    Attributes:
        path: The file or folder.
        diagnostics: Rows that could not be read, and the reader's warnings.
    """

    _needs_architecture = False  # whether a name is refused if its architecture cannot be told
    _arch_of: Mapping[str, str] = {}  # for each name of a GPU, its architecture; empty text for a generation

    def __init__(
        self,
        path: str,
        rows: Iterable[Row],
        selectors: Mapping[str, Selector],
        *,
        known: Iterable[str] = (),
        stand_ins: Mapping[str, str] | None = None,
        diagnostics: Iterable[Diagnostic] = (),
    ) -> None:
        self.path = path
        self.diagnostics = list(diagnostics)
        self._rows = list(rows)
        self._selectors = dict(selectors)
        self._stand_ins = dict(stand_ins or {})
        self._known = list(dict.fromkeys([*known, *(row.arch for row in self._rows)]))
        self._by_arch: dict[str, list[Row]] = {arch_key(arch): [] for arch in self._known}
        for row in self._rows:
            self._by_arch[arch_key(row.arch)].append(row)
        self._cache: dict[Hashable, tuple[Row | None, bool]] = {}

    def __iter__(self) -> Iterator[Row]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return f"Table({self.path!r}, {len(self)} entries)"

    def lookup(self, arch: str, /, *, fallback: bool = False, **selectors: Any) -> Answer:
        """The row that the table's own library would take.

        Args:
            arch: Such as `gfx90a`, with or without its features, or a device's name.
            fallback: Where no row applies, try those of `unknown`: a starting point for a tuner.
            **selectors: What else the table selects by, such as `key_type="float16"`.

        Raises:
            ConfigError: For a selector that is unknown, missing or not understood, and in a header for a
                device's name whose architecture is not known.
        """
        key = (arch, fallback, repr(selectors))
        if key not in self._cache:
            if len(self._cache) >= _MAX_CACHED_LOOKUPS:
                self._cache.clear()
            self._cache[key] = self._find(self._checked_name(arch), self._selector_values(selectors), fallback)
        row, is_exact = self._cache[key]
        if row is None:
            return Answer("untuned", {})
        params = copied(row.params)
        return Answer("exact" if is_exact else "fallback", params, row.origin, row.text, row.arch, row._view)

    def _fields(self, row: Row) -> list[tuple[str, Any]]:
        """For a header, each field that the kernel gets, and its value. These are alike in both formats."""
        return []

    def _tuned_architectures(self) -> list[str]:
        return list(dict.fromkeys(row.arch for row in self._rows if row.params))

    def _knows(self, arch: str) -> bool:
        return self._own_name(arch) is not None

    def _own_name(self, device: str) -> str | None:
        """What this table calls the device, or else the device's architecture."""
        return self._alias(device) or self._alias(architecture_of(device) or device)

    def _alias(self, device: str) -> str | None:
        """This name if the table has it, else its other name for the same GPU, else the GPU's model."""
        names = [*self._known, *self._stand_ins]
        if arch_key(device) in map(arch_key, names):
            return device
        words, model = product_words(device), model_of(device)
        same = [name for name in names if words and product_words(name) == words]
        return next(iter(same or [name for name in names if arch_key(name) == model]), None)

    def _checked_name(self, device: str) -> str:
        if own := self._own_name(device):
            return own
        is_clear = is_architecture(device) or architecture_of(device) or arch_key(device) in (UNKNOWN, arch_key(NO_GPU))
        if self._needs_architecture and not is_clear:
            raise refusal("bad-selector", f"the architecture of `{device}` is unknown", "name that, such as `gfx942`")
        return device

    def _best_name(self, names: Sequence[str]) -> str:
        """Which name of a device to look up. The last is its architecture, which overrules what a product implies."""
        if not names:
            return self._alias(CPU) or NO_GPU
        otherwise = names[-1] if self._needs_architecture or self._knows(names[0]) else names[0]
        return next(filter(self._alias, names), otherwise)

    def _taken_by(self, arch: str) -> str:
        """The architecture whose rows serve this one: itself, its stand-in or `unknown`."""
        own = arch_key(self._own_name(arch) or arch)
        stand_in = next((arch_key(other) for name, other in self._stand_ins.items() if arch_key(name) == own), None)
        return stand_in or (own if own in self._by_arch else UNKNOWN)

    def _rows_for(self, arch: str) -> list[Row]:
        return self._by_arch.get(self._taken_by(arch), [])

    def _find(self, arch: str, values: dict[str, Any], fallback: bool) -> tuple[Row | None, bool]:
        """The row, and whether it is for this very architecture."""
        taken = self._taken_by(arch)
        candidates = [taken, UNKNOWN] if fallback else [taken]
        for name in candidates:
            if (row := self._best(self._by_arch.get(name, []), values)) and row.params:
                return row, name == arch_key(arch)
        return None, False

    def _best(self, rows: list[Row], values: dict[str, Any]) -> Row | None:
        near = [name for name, selector in self._selectors.items() if selector.kind == "nearest"]
        fitting = (row for row in rows if all(name in near or c.holds(values[name]) for name, c in row._when.items()))

        def distance(row: Row) -> list[float]:
            return [abs(row._when[name].data() - values[name]) if name in row._when else float("inf") for name in near]

        return min(fitting, key=distance, default=None) if near else next(fitting, None)

    def _selector_values(self, given: Mapping[str, Any]) -> dict[str, Any]:
        values: dict[str, Any] = {}
        if not (self._rows or self._selectors):  # it is yet to be filled, and cannot know them
            return values
        given = {self._selector_name(name): value for name, value in given.items()}
        for name, selector in self._selectors.items():
            value = selector.default if given.get(name) is None else given[name]
            if value is Required:
                remedy = f"the selectors are {listed(self._selectors)}"
                raise refusal("bad-selector", f"a look-up in `{self.path}` needs `{name}`", remedy)
            try:
                values[name] = selector.read(value)
            except ValueError as error:
                raise refusal("bad-selector", f"`{name}` cannot be `{value}`", str(error) or None) from None
        return values

    def _selector_name(self, written: str) -> str:
        """The selector's declared name. Another spelling is accepted if it fits only one."""
        if written in self._selectors:
            return written
        matches = [name for name in self._selectors if fold(name) == fold(written)]
        if len(matches) != 1:
            hint = suggest(written, self._selectors, "selectors") or "it selects by architecture alone"
            raise refusal("bad-selector", f"`{self.path}` has no selector `{written}`", hint)
        return matches[0]

    def _near_architecture(self, arch: str) -> str | None:
        """A known architecture that this one may be a misspelling of."""
        return None if self._knows(arch) else closest(arch, self._known, 0.9)


def arch_key(arch: str) -> str:
    """`gfx90a:sramecc+:xnack-` is `gfx90a`, and a device's name may have spaces, slashes or underscores."""
    return "_".join(fold(arch.partition(":")[0]).replace("/", " ").split())


def copied(value: Any) -> Any:
    """A deep copy of plain data, several times as fast as `deepcopy`."""
    if isinstance(value, dict):
        return {key: copied(item) for key, item in value.items()}
    return [copied(item) for item in value] if isinstance(value, list) else value
