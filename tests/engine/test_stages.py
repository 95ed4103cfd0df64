"""Each stage takes a value and returns another, and a cache changes no answer."""

import random
import re
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Annotated, Any, Literal

import pytest
from long_forms import slow_after

import setpoint
from setpoint import Renamed, Secret, Target
from setpoint.api.saving.snapshots import Snapshot
from setpoint.argv.request import Request
from setpoint.engine.loader import Loader
from setpoint.engine.options import Cache, LoadOptions
from setpoint.formats.files import FilesInMemory
from setpoint.schema.catalog import catalog_of
from setpoint.schema.sections import Field, Section
from setpoint.schema.shapes import UNTYPED
from setpoint.tools.sweep.identity import identity_of


@dataclass
class Sgd:
    kind: Literal["sgd"] = "sgd"
    momentum: float = 0.0


@dataclass
class Adam:
    kind: Literal["adam"] = "adam"
    betas: tuple[float, float] = (0.9, 0.99)


@dataclass
class Data:
    batch: Annotated[int, Renamed("batch_size")] = 1
    url: str = ""
    sizes: list[int] = field(default_factory=list)
    weights: dict[str, float] = field(default_factory=dict)


@dataclass
class MoreData(Data):
    shards: int = 2


@dataclass
class Optim:
    lr: float = 0.1
    method: Sgd | Adam = field(default_factory=Sgd)


@dataclass
class Train:
    data: Data = field(default_factory=Data)
    optim: Optim = field(default_factory=Optim)
    extra: dict[str, Any] = field(default_factory=dict)
    name: str = "run"

    def __post_init__(self):
        self.optim.lr *= self.data.batch
        self.data.sizes.append(0)
        if self.optim.lr > 10:
            raise setpoint.Invalid("too fast", "optim.lr")


class Reader:
    def __init__(self, key: Annotated[str, Secret] = "", rows: int = 1): ...


@dataclass
class Guarded(Train):
    reader: Target[Reader] | None = None


FILE = """
data: {batch: 2, url: "https://host/tangerine-42-plum", sizes: [1, 2], weights: {b: 1, a: 2}}
optim: {lr: 1, method: {kind: sgd, momentum: 0.5}}
extra: {log: {every: 5, name: "${name}"}, tags: [a, b]}
name: first
"""
WORDS = f"""
    data.batch=4 data.batch=20 data.batch=x data.batch_size=3 data.btach=1 data.sizes+=3 data.weights.c=3 ~data.sizes
    data._target_={__name__}.MoreData data.url=https://me:hunter2pass9@host data.url=${{name}}
    optim.lr=2 optim.lr=${{data.batch}} optim.lr=??? optim.method.kind=adam optim.method.momentum=0.1 ~optim.method
    extra.log.every=6 extra.log.every=six +extra.api_key=tangerine-42-plum extra.tags=[c] name=second
    reader={__name__}.Reader reader.key=tangerine-42-plum reader.rows=2
""".split()


def loader_of(schema, **options):
    return Loader(LoadOptions(catalog_of(schema), files=FilesInMemory({"a.yaml": FILE}), **options))


def all_that_shows(loader, request):
    result = loader.attempt(loader.merge(request))
    shown = [list(map(str, result.diagnostics()))]
    if not result.report.failed():
        snapshot = Snapshot(result)
        histories = [snapshot.history.steps(path) for path in [("data", "batch"), ("optim", "lr"), ("data", "sizes")]]
        names = identity_of(snapshot, "", {}, {}).names(loader.options.cache)
        shown += [repr(result.value), repr(snapshot.data), set(snapshot.sections), histories, names]
    return shown


@pytest.mark.parametrize("schema", slow_after(1, [Train, Guarded, dict]))
def test_loads_that_share_a_cache_show_what_each_shows_alone(schema):
    alone, sharing = loader_of(schema), loader_of(schema, cache=Cache())
    overrides = [sharing.parse([word]) for word in WORDS]
    rng, loaded = random.Random(0), 0
    for _ in range(250):
        request = Request(["a.yaml"])
        for override in rng.sample(overrides, rng.randrange(4)):
            request = request.then(override)
        shown = all_that_shows(alone, request)
        assert all_that_shows(sharing, request) == shown
        loaded += len(shown) > 1
    assert loaded > 75


def test_with_a_cache_an_override_leaves_the_other_sections_as_they_are():
    loader = loader_of(Train, cache=Cache())
    first, second = (Snapshot(loader.load(loader.parse([f"optim.lr={lr}"], ["a.yaml"]))) for lr in (1, 2))
    assert first.result.draft.values["data"] is second.result.draft.values["data"]
    assert first.data["data"] is second.data["data"]
    assert [snapshot.data["optim"]["lr"] for snapshot in (first, second)] == [1, 2]


class Weights(list):
    """Mutable, and nothing that a load builds anew."""


next_seed = count().__next__


@dataclass
class Loss:
    weights: Weights = field(default_factory=lambda: Weights("ab"))


@dataclass
class Drawn:
    seed: int = field(default_factory=next_seed)
    notes: dict[str, int] = field(default_factory=lambda: {"seed": next_seed()})


@dataclass
class Changing:
    loss: Loss
    drawn: Drawn
    lr: float = 1

    def __post_init__(self):
        self.loss.weights.append("c")


@pytest.mark.parametrize("text", ["{}", "{loss: {}, drawn: {}}", "{loss: {weights: ab}, drawn: {notes: {a: 1}}}"])
def test_loads_that_share_a_cache_share_no_object_and_no_factory_result(text):
    catalog = catalog_of(Changing, {Weights: (Weights, "".join)})
    loader = Loader(LoadOptions(catalog, files=FilesInMemory({"a.yaml": text}), cache=Cache()))
    configs = [loader.load(loader.parse([f"lr={lr}"], ["a.yaml"])).value for lr in range(3)]
    assert [config.loss.weights for config in configs] == [list("abc")] * 3
    assert len({config.drawn.seed for config in configs}) == 3
    assert len({config.drawn.notes["seed"] for config in configs}) == 3


def test_a_codec_gives_each_load_its_own_object():
    catalog = catalog_of(Changing, {Weights: (Weights, "".join)})
    loader = Loader(LoadOptions(catalog, files=FilesInMemory({"a.yaml": "loss: {weights: ab}"}), cache=Cache()))
    configs = [loader.load(loader.parse([f"lr={lr}"], ["a.yaml"])).value for lr in range(2)]
    assert [config.loss.weights for config in configs] == [list("abc")] * 2


def test_later_stages_leave_a_merged_as_it_was():
    loader = loader_of(Guarded)
    words = [f"reader={__name__}.Reader", "reader.key=tangerine-42-plum", "data.batch=x", "optim.lr=50"]
    merged = loader.merge(loader.parse(words, ["a.yaml"]))

    def contents():
        return list(merged.report.findings), set(merged.notes.redactor.paths), set(merged.notes.redactor.texts)

    before = contents()
    first, second = (loader.attempt(merged) for _ in range(2))
    assert contents() == before == ([], set(), set())
    assert [found.code for found in first.diagnostics()] == ["invalid-value", "invalid"]
    assert first.diagnostics() == second.diagnostics()
    assert first.redactor.covers(("reader", "key"))


def test_a_schema_needs_no_class():
    number = catalog_of(Data).root.shape_of("batch")
    inner = Section("Inner", fields=[Field("size", number)], extra=UNTYPED)
    schema = Section("Train", fields=[Field("steps", number, 5), Field("inner", inner)])
    config = setpoint.load(schema, overrides=["inner.size=2", "inner.other=x"])
    assert config == {"steps": 5, "inner": {"size": 2, "other": "x"}}
    with pytest.raises(setpoint.ConfigError) as caught:
        setpoint.load(schema, overrides=["stesp=1", "inner.size=big"])
    assert {found.code for found in caught.value.diagnostics} == {"unknown-key", "invalid-value"}


def test_options_do_not_change_and_take_no_misspelt_field():
    options = LoadOptions(catalog_of(Train))
    assert (options.replace(device="h100").device, options.device) == ("h100", None)
    with pytest.raises(AttributeError, match="does not change"):
        options.device = "h100"
    with pytest.raises(TypeError, match="no field `devise`"):
        options.replace(devise="h100")
    with pytest.raises(TypeError, match="no field `devise`"):
        LoadOptions(options.catalog, devise="h100")


def test_the_dialect_on_the_architecture_page_does_what_the_page_says():
    page = (Path(__file__).parents[2] / "docs/architecture.md").read_text(encoding="utf-8")
    [code] = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    exec(code, names := {})
    files = FilesInMemory({"base.yaml": "tags: [a]", "run.yaml": "{extends: base.yaml, tags: [b]}"})
    loader = Loader(LoadOptions(catalog_of(dict), files=files), names["LAB"])
    assert loader.load(loader.parse([], ["run.yaml"])).value == {"tags": ["a", "b"], "seed": 0}
    assert loader.merge(loader.parse([], ["run.yaml"])).defaults.entries.keys() == {"seed"}
    assert loader.load(loader.parse(["seed=3"], ["base.yaml"])).value == {"tags": ["a"], "seed": 3}
