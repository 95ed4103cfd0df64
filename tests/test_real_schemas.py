"""Other projects' schemas, unchanged."""

import dataclasses
import importlib.util
import tomllib
import warnings
from pathlib import Path

import pytest
import yaml

import setpoint

pytestmark = pytest.mark.slow


@pytest.fixture
def job_config(peer_sources):
    spec = importlib.util.spec_from_file_location("job_config", peer_sources / "torchtitan/config/job_config.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.JobConfig


def test_torchtitans_files(job_config, corpus):
    files = sorted((corpus / "configs/torchtitan/torchtitan/models").glob("*/train_configs/*.toml"))
    files = [file for file in files if "llama3_ft" not in file.parts]  # that one extends the schema
    assert len(files) == 14
    for file in files:
        expected = job_config().to_dict()
        overlay(expected, tomllib.loads(file.read_text(encoding="utf-8")))
        assert setpoint.load(job_config, file).to_dict() == expected, file


def overlay(tree, changes):
    for key, value in changes.items():
        if isinstance(value, dict):
            overlay(tree[key], value)
        else:
            tree[key] = value


def test_torchtitans_flags(job_config):
    config = setpoint.cli(job_config, ["--training.steps", "1e3", "--compile.components", "loss", "--compile.enable"])
    assert (config.training.steps, config.compile.components, config.compile.enable) == (1000, ["loss"], True)


def test_training_arguments(write):
    schema = pytest.importorskip("transformers").TrainingArguments
    file = write("a.yaml", "output_dir: 007\nlearning_rate: 3e-4\neval_strategy: no\nreport_to: none")
    words = ["--use-cpu", "--max_steps", "1e3", "--lr_scheduler_type=cosine", '--lr_scheduler_kwargs={"num_cycles": 2}']
    config = setpoint.cli(schema, [file, *words])
    assert (config.output_dir, config.learning_rate, config.max_steps) == ("007", 3e-4, 1000)
    assert (config.eval_strategy, config.lr_scheduler_type, config.report_to) == ("no", "cosine", [])
    assert config.lr_scheduler_kwargs == {"num_cycles": 2}


@pytest.mark.parametrize("is_joined", [False, True])
@pytest.mark.parametrize("name", ["saved.yaml", "saved.json"])
def test_saved_training_arguments_have_every_field(write, is_joined, name):
    cls = pytest.importorskip("transformers").TrainingArguments
    schema = tuple[cls] if is_joined else cls
    run = setpoint.cli(setpoint.Resolved[schema], ["--use_cpu"])
    with warnings.catch_warnings(action="error", category=UserWarning):
        setpoint.save(run, name)
        setpoint.save(instance := cls(use_cpu=True, report_to=None), f"instance-{name}")
    assert list(yaml.safe_load(Path(name).read_text())) == [each.name for each in dataclasses.fields(cls) if each.init]
    assert setpoint.load(schema, name) == run.value
    assert setpoint.load(cls, f"instance-{name}") == instance
