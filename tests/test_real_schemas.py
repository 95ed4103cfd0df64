"""Other projects' schemas, unchanged."""

import importlib.util
import tomllib

import pytest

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
