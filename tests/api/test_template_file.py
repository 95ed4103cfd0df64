import ast
import importlib.util
import itertools
import os
import tempfile
import time
from dataclasses import dataclass, field, make_dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import setpoint
from setpoint import Inline, Secret, Target


def loaded(schema, text, *overrides):
    yaml.safe_load(text)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "t.yaml").write_text(text, encoding="utf-8")
        run = setpoint.load(setpoint.Resolved[schema], Path(folder, "t.yaml"), overrides=overrides)
    assert not run.warnings
    return run.value


def live(schema, *member):
    """The keys that are not commented out, once the template is known to give the defaults."""
    text = setpoint.template(schema, *member)
    assert loaded(schema, text) == schema()
    return yaml.safe_load(text)


def holder(kind, default=None, factory=None):
    spec = field(default_factory=factory) if factory else field(default=default)
    return make_dataclass("Holder", [("x", kind, spec)], namespace={"__module__": __name__})


@dataclass(frozen=True)
class Adam:
    kind: Literal["adam"] = "adam"
    lr: float = 1e-8
    """The learning rate."""


@dataclass(frozen=True)
class Sgd:
    kind: Literal["sgd"]
    momentum: float = 0.9


@dataclass
class Doubled:
    size: int = 1

    def __post_init__(self):
        self.size *= 2


SCHEDULES = setpoint.Registry("schedule", key="type")


@SCHEDULES.register(name="cosine")
class Cosine:
    """Falls smoothly.

    Args:
        steps: How long it takes.
    """

    def __init__(self, steps: int, floor: float = 0.0, token: Annotated[str, Secret] = "hunter2"):
        self.steps = steps


def test_the_whole_text():
    @dataclass
    class Train:
        """Trains it."""

        data: Path
        """Where the shards are."""
        optimizer: Adam | Sgd = field(default_factory=Adam)
        token: Annotated[str, Secret] = "hunter2"

    assert setpoint.template(Train) == (
        "# Trains it.\n\n"
        "# Where the shards are.\n# (Path; required)\ndata: ???\n\n"
        "# (Adam | Sgd)\noptimizer:\n"
        "  # ({adam}; default: adam)\n  kind: adam\n"
        "  # The learning rate.\n  # (float; default: 1.0e-08)\n  lr: 1.0e-08\n"
        "# optimizer:\n"
        "#   # ({sgd}; default: sgd)\n#   kind: sgd\n"
        "#   # (float; default: 0.9)\n#   momentum: 0.9\n\n"
        "# (str; secret)\n# token: ???\n"
    )
    assert loaded(Train, setpoint.template(Train), "data=d") == Train(Path("d"))
    with pytest.raises(setpoint.ConfigError, match="data"):
        loaded(Train, setpoint.template(Train))


TEXT = st.text(max_size=8) | st.lists(
    st.sampled_from(
        ["no", "${x}", "???", "\\", "\n", "\r", "\x85", "\u2028", " #", ": ", "null", "“", "1e3", "_base_", "<<"]
    ),
    max_size=3,
).map("".join)
FLOATS = st.floats(allow_nan=False)
DATA = st.recursive(
    st.none() | st.booleans() | st.integers() | FLOATS | TEXT,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=4,
)
KINDS = [
    (str, TEXT),
    (str | None, st.none() | TEXT),
    (int | str, st.integers() | TEXT),
    (float, FLOATS),
    (Literal["on", "off", 3], st.sampled_from(["on", "off", 3])),
    (tuple[str, ...], st.lists(TEXT, max_size=3).map(tuple)),
    (dict[str, str], st.dictionaries(TEXT, TEXT, max_size=3)),
    (Any, DATA),
]


def constant(value):
    return lambda: value


@st.composite
def schemas(draw, depth=2):
    fields = []
    for name in draw(st.lists(st.sampled_from(["lr", "on", "null", "n", "é"]), min_size=1, unique=True)):
        if depth and draw(st.booleans()):
            inner = draw(schemas(depth - 1))
            forms = [(inner, inner), (inner | None, constant(None)), (list[inner], list)]
            kind, factory = draw(st.sampled_from([*forms, (list[inner], constant([inner()]))]))
        else:
            kind, values = draw(st.sampled_from(KINDS))
            factory = constant(draw(values))
        fields.append((name, kind, field(default_factory=factory, metadata={"help": draw(TEXT)})))
    return make_dataclass("Generated", fields, namespace={"__doc__": draw(TEXT)})


@given(schemas())
def test_every_template_sets_every_key_to_its_default(schema):
    text = setpoint.template(schema)
    assert repr(loaded(schema, text)) == repr(schema())
    assert list(yaml.safe_load(text)) == list(schema.__dataclass_fields__)


@pytest.mark.parametrize(
    ("kind", "default"),
    [(int, 0.5), (str, 3), (Any, (1, 2)), (Path | str, Path("a")), (list[int], (1,)), (type, int), (Any, object())],
)
def test_a_default_that_would_not_read_back_is_commented_out(kind, default):
    assert live(holder(kind, default)) is None


def test_a_factory_that_looks_at_the_world_stays_in_charge():
    counter = itertools.count()
    for factory in (os.getcwd, lambda: time.strftime("%Y"), lambda: str(Path.cwd()), lambda: str(next(counter))):
        text = setpoint.template(holder(str, factory=factory))
        assert "computed at each launch" in text
        assert yaml.safe_load(text) is None
    assert live(holder(Adam, factory=lambda: Adam(lr=0.5))) == {"x": {"kind": "adam", "lr": 0.5}}


def test_post_init_is_applied_once():
    assert live(Doubled) == {"size": 1}
    assert live(holder(Doubled, factory=Doubled)) == {"x": {"size": 1}}
    assert live(holder(Doubled, factory=lambda: Doubled(3))) is None
    assert live(holder(list[Doubled], factory=lambda: [Doubled(3)])) is None


def test_pydantics_validators_do_not_see_the_default():
    pydantic = pytest.importorskip("pydantic")

    class Model(pydantic.BaseModel):
        size: Annotated[int, pydantic.AfterValidator(lambda size: size * 2)] = 1
        key: pydantic.SecretStr = pydantic.SecretStr("hunter2")
        steps: int = 5

    assert live(Model) == {"steps": 5}


@pytest.mark.parametrize(
    ("kind", "default", "example"),
    [(Adam | None, None, Adam()), (tuple[Adam, ...], (), (Adam(),)), (Adam | Sgd, Adam(), Sgd("sgd"))],
)
def test_a_section_that_is_not_in_use_can_be_uncommented(kind, default, example):
    schema = holder(kind, default)
    text = setpoint.template(schema)
    assert loaded(schema, text) == schema()
    lines = text[text.index("# x:") :].splitlines()
    assert loaded(schema, "\n".join(line[2:] for line in lines)).x == example


def test_no_secret_appears():
    @dataclass(frozen=True)
    class Login:
        password: Annotated[str, Secret] = "hunter2"
        user: str = "me"

    for schema in (
        holder(Login, Login()),
        holder(tuple[Login, ...], (Login(),)),
        holder(Annotated[Sgd, Secret], Sgd("sgd", 2.25)),
        holder(Annotated[dict[str, str], Secret], factory=lambda: {"hunter2": "hunter2"}),
        holder(Target[Cosine], Target(Cosine, steps=1, token="hunter2")),
    ):
        text = setpoint.template(schema)
        assert loaded(schema, text) == schema()
        assert "hunter2" not in text
        assert "2.25" not in text


def test_targets_and_inline_fields():
    target, written = Target(Cosine, steps=5), {"_target_": f"{__name__}.Cosine", "steps": 5}
    assert live(holder(Target[Cosine], target)) == {"x": written}
    assert live(holder(Annotated[Target[Cosine], Inline], target)) == written
    assert live(holder(Annotated[Target[Cosine], SCHEDULES], target)) == {"x": {"type": "cosine", "steps": 5}}
    assert live(holder(Annotated[Adam, Inline], factory=Adam)) == {"kind": "adam", "lr": 1e-8}
    assert live(holder(Target[Any], Target(os.getcwd))) is None  # a file may not name it
    required = make_dataclass("Required", [("x", Annotated[Target[Cosine], Inline])])
    assert yaml.safe_load(setpoint.template(required)) == {"_target_": "???"}


def test_callables_and_members():
    def train(steps=5, *, name: str = "no"):
        return steps, name

    assert yaml.safe_load(setpoint.template(train)) == {"steps": 5, "name": "no"}
    assert yaml.safe_load(setpoint.template(Cosine)) == {"steps": "???", "floor": 0.0}
    text = setpoint.template(SCHEDULES, "cosine")
    assert "# How long it takes.\n# (int; required)\nsteps: ???\n" in text
    assert yaml.safe_load(text) == {"type": "cosine", "steps": "???", "floor": 0.0}
    assert SCHEDULES.build(loaded(dict, text, "steps=3")).steps == 3


def test_a_class_with_a_para_dict():
    models = setpoint.Registry("models", key="NAME", whole_node=True)

    @models.register
    class Net:
        para_dict = [{"DROP": {"value": "no", "description": "100%% of\nit"}, "DATA": {"description": "Its data."}}]

    assert "# 100%% of\n# it\n" in setpoint.template(Net)
    assert loaded(dict, setpoint.template(Net)) == {"DROP": "no", "DATA": {}}
    assert loaded(dict, setpoint.template(models, "Net")) == {"NAME": "Net", "DROP": "no", "DATA": {}}
    assert live(holder(Annotated[Target[Net], models], Target(Net, DROP=1))) == {"x": {"NAME": "Net", "DROP": 1}}


def test_a_name_and_a_list_of_several_para_dicts():
    size, named = {"SIZE": {"value": 224, "description": "Pixels."}}, {"P": {"value": "a\nb"}, "NAME": {"value": ""}}
    assert list(loaded(dict, setpoint.template([named], "no")).items()) == [("NAME", "no"), ("P", "a\nb")]
    assert loaded(dict, setpoint.template(type("Net", (), {"para_dict": size}), "Net")) == {"NAME": "Net", "SIZE": 224}
    assert yaml.safe_load(setpoint.template([size, {}, named])) == [{"SIZE": 224}, {}, {"P": "a\nb", "NAME": ""}]
    text = setpoint.template([size, {}], "Crop")
    assert yaml.safe_load(text) == [{"NAME": "Crop", "SIZE": 224}, {"NAME": "Crop"}]
    assert "  # Pixels.\n" in text
    with pytest.raises(TypeError, match="list of dicts"):
        setpoint.template([size, 3])


@given(st.dictionaries(TEXT.filter(lambda key: key != "value"), st.tuples(DATA, TEXT), max_size=3))
def test_every_para_dict_loads_back(entries):
    text = setpoint.template({key: {"value": value, "description": about} for key, (value, about) in entries.items()})
    assert repr(loaded(dict, text)) == repr({key: value for key, (value, _) in entries.items()})


def values_of(entry):
    if isinstance(entry, list):
        return [{"NAME": name} | values_of(keys) for item in entry for name, keys in item.items()]
    return entry["value"] if "value" in entry else {k: values_of(v) for k, v in entry.items() if k != "description"}


def test_every_literal_para_dict_of_scepter(peer_sources):
    count = 0
    for file in sorted((peer_sources / "scepter").rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Assign) and getattr(node.targets[0], "id", None) == "para_dict":
                try:
                    para_dict = ast.literal_eval(node.value)
                except ValueError:
                    continue
                text = setpoint.template(para_dict)
                expected = values_of(para_dict[0] if isinstance(para_dict, list) else para_dict)
                assert repr(loaded(dict, text)) == repr(yaml.safe_load(text)) == repr(expected), file
                count += 1
    assert count == 204


def test_torchtitans_job_config(peer_sources):
    spec = importlib.util.spec_from_file_location("job_config", peer_sources / "torchtitan/config/job_config.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    assert live(module.JobConfig)["optimizer"]["lr"] == 8e-4


@pytest.mark.slow
def test_transformers_training_arguments():
    schema = pytest.importorskip("transformers").TrainingArguments
    text = setpoint.template(schema)
    assert yaml.safe_load(text)["learning_rate"] == 5e-5
    flags = ["output_dir=out", "use_cpu=true"]
    assert loaded(schema, text, *flags).to_dict() == setpoint.load(schema, overrides=flags).to_dict()
