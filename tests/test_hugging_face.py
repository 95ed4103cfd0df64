"""A tuple of dataclasses, beside `HfArgumentParser`."""

import dataclasses
import enum
import functools
import json
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Optional

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import setpoint

pytestmark = pytest.mark.slow

transformers = pytest.importorskip("transformers")


class Pool(enum.Enum):
    MEAN = "mean"
    LAST = "last"


@dataclass
class Model:
    model_name_or_path: str = field(metadata={"help": "The model to start from.", "aliases": ["--model", "-m"]})
    trust_remote_code: bool
    revision: Optional[str] = None
    use_fast: bool = True
    pool: Pool = Pool.MEAN
    dtype: str | None = field(default=None, metadata={"choices": ["auto", "bfloat16"]})


@dataclass
class Data:
    targets: list[str] = field(default_factory=lambda: ["all"])
    sizes: list[int] | None = None
    template: Literal["chat", 3] = "chat"
    streaming: bool | None = None
    block_size: int | None = None


CLASSES = (Model, Data, transformers.TrainingArguments)
TEXTS = ["None", "null", "1e-3", "a,b", "[x]", "no", "'q'", "a=b", "x.yaml", "two words", "-1", "{a}"]
FLAGS = {
    "revision": TEXTS,
    "run_name": TEXTS,
    "targets": [*TEXTS[:4], ["q", "v"], ["a=b", "007"]],
    "sizes": ["3", ["1", "-2"]],
    "pool": ["last"],
    "dtype": ["auto"],
    "template": ["3", "chat"],
    "streaming": ["t", "False", "1"],
    "block_s": ["8"],
    "trust_remote_code": [[], "y", "n", "True"],
    "no_use_fast": [[]],
    "do_train": [[], "false"],
    "no_remove_unused_columns": [[]],
    "learning_rate": ["1e-4", "3"],
    "max_steps": ["-1", "100"],
    "warmup_steps": ["5", "0.1"],
    "gradient_accumulation": ["4"],
    "lr_scheduler_type": ["cosine", "constant_with_warmup"],
    "lr_scheduler_kwargs": ['{"num_cycles": 2}'],
    "gradient_checkpointing_kwargs": ['{"use_reentrant": false}'],
    "save_strategy": ["no", "epoch"],
    "optim": ["adafactor"],
    "report_to": ["none"],
    "label_names": [["a", "b"]],
    "log_level": ["info"],
    "seed": ["7"],
    "local_rank": ["-1"],
}


@st.composite
def command_lines(draw):
    words = [draw(st.sampled_from(["--model_name_or_path", "--model", "-m"])), "gpt2", "--output_dir", "out"]
    for name in draw(st.lists(st.sampled_from(sorted(FLAGS)), max_size=8)):
        flag = "--" + draw(st.sampled_from([name, name.replace("_", "-")]))
        value = draw(st.sampled_from(FLAGS[name]))
        words += (
            [flag, *value] if isinstance(value, list) else draw(st.sampled_from([[flag, value], [f"{flag}={value}"]]))
        )
    return words


def fields_of(objects):
    return {f.name: repr(getattr(part, f.name)) for part in objects for f in dataclasses.fields(part)}


@functools.cache
def by_hugging_face():
    """Its constructor narrows the types of the classes' own fields, so they are put back."""
    types = {spec: spec.type for cls in CLASSES for spec in dataclasses.fields(cls)}
    parser = transformers.HfArgumentParser(CLASSES)
    for spec, annotation in types.items():
        spec.type = annotation
    return parser


@settings(max_examples=150)
@given(command_lines())
def test_a_command_line_gives_the_same_objects(words):
    theirs = by_hugging_face().parse_args_into_dataclasses(words, look_for_args_file=False)
    assert fields_of(setpoint.cli(CLASSES, words)) == fields_of(theirs)


def test_flat_files_and_the_scripts_own_args_file(write, monkeypatch):
    data = {"model_name_or_path": "gpt2", "trust_remote_code": True, "targets": ["q"], "output_dir": "out"}
    data |= {"lr_scheduler_kwargs": {"num_cycles": 2}, "save_strategy": "no", "learning_rate": 0.001}
    theirs = fields_of(by_hugging_face().parse_json_file(write("run.json", json.dumps(data))))
    assert fields_of(setpoint.cli(CLASSES, ["run.json"])) == theirs
    write("run.yaml", "".join(f"{key}: {value}\n" for key, value in data.items()).replace("0.001", "1e-3"))
    assert fields_of(setpoint.cli(CLASSES, ["run.yaml"])) == theirs
    write("train.args", "--seed 3\n--block_size 8")
    monkeypatch.setattr("sys.argv", ["train.py", "run.json", "--seed", "4"])
    _, data, training = setpoint.cli(CLASSES)
    assert (data.block_size, training.seed) == (8, 4)


def test_every_bad_value_comes_in_one_run():
    words = ["--lr_scheduler_type", "cosin", "--save_strategy", "epok", "--sede", "1", "--sizes", "x"]
    with pytest.raises(setpoint.ConfigError) as caught:
        setpoint.load(CLASSES, overrides=words)
    assert sorted(found.code for found in caught.value.diagnostics) == [
        *["invalid-value"] * 3,
        "missing-value",
        "unknown-key",
    ]


@dataclass
class Tuning(transformers.TrainingArguments):
    pool: Pool | str = "mean"


@dataclass
class Run:
    training: Tuning = field(default_factory=Tuning)
    pool: Pool | str = "mean"


@pytest.mark.parametrize(("schema", "start"), [(transformers.TrainingArguments, ""), (Tuning, ""), (Run, "training.")])
def test_training_arguments_check_their_enums_outside_a_tuple_too(schema, start):
    words = [f"--{start}{word}" for word in ("lr_scheduler_type=cosin", "save_strategy=epok", "optim=adamw")]
    with pytest.raises(setpoint.ConfigError, match=r"(?s)`cosine`\?.*mean [^\n]*`adamw_torch`.*`epoch`\?") as caught:
        setpoint.load(schema, overrides=words)
    assert [(found.code, found.severity) for found in caught.value.diagnostics] == [("invalid-value", "error")] * 3


def test_another_class_takes_any_text_beside_its_enum(write):
    words = ["pool=mine", "training.save_strategy=no", "training.pool=last"]
    run = setpoint.load(setpoint.Resolved[Run], overrides=words)
    assert (run.value.pool, run.value.training.pool, run.value.training.save_strategy) == ("mine", Pool.LAST, "no")
    setpoint.save(run, "saved.yaml")
    assert setpoint.load(Run, "saved.yaml") == run.value


def test_a_saved_run_is_equal_and_has_no_token(write):
    words = [
        "-m",
        "gpt2",
        "--hub_token",
        "hunter2-hunter2",
        "--pool",
        "last",
        "--revision",
        "None",
        "--optim",
        "adafactor",
    ]
    run = setpoint.cli(setpoint.Resolved[tuple[*CLASSES]], words, secrets=["hub_token"])
    with warnings.catch_warnings(action="error"):
        setpoint.save(run, "saved.yaml")
        setpoint.save(run.value, "objects.yaml", secrets=["hub_token"])
    assert "hunter2" not in Path("saved.yaml").read_text() + Path("objects.yaml").read_text() + str(
        setpoint.to_dict(run)
    )
    for name in ("saved.yaml", "objects.yaml"):
        assert setpoint.cli(CLASSES, [name, *words[2:4]]) == run.value


def test_help_has_each_class_descriptions(capsys):
    with pytest.raises(SystemExit, match="0"):
        setpoint.cli(CLASSES, ["--help"])
    printed = capsys.readouterr().out
    assert "The model to start from." in printed
    assert "--learning_rate float" in printed


def test_two_classes_may_not_disagree_on_a_field():
    other = dataclasses.make_dataclass("Other", [("block_size", int, 5)])
    with pytest.raises(TypeError, match="`block_size` is a field of two"):
        setpoint.load((Data, other))


def test_a_union_keeps_its_members_after_their_parser_has_seen_the_class(write):
    @dataclass
    class Extra:
        options: dict | str | None = None
        seed: int | None = 1

    transformers.HfArgumentParser(Extra)
    assert setpoint.load(Extra, write("a.yaml", "options: {a: 1}\nseed: null")) == Extra({"a": 1}, None)
