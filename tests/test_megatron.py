"""Megatron-LM's own classes, parser and saved files."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from offline import OFFLINE

pytestmark = pytest.mark.slow

TUPLES = {"triton_autotune_modules", "triton_autotune_table_path"}  # fields for which Megatron-LM's parser gives a list

PROGRAM = """
import argparse, dataclasses, pickle
import setpoint, torch
from megatron.core.model_parallel_config import ModelParallelConfig
from megatron.core.transformer.transformer_config import TransformerConfig

parser = argparse.ArgumentParser()
parser.add_argument("--task")
setpoint.add_arguments(parser, TransformerConfig, flat=True, allow_targets=["torch.nn.functional"])
assert "--params-dtype" in parser.format_help()
args = parser.parse_args()

fields = {field.name for field in dataclasses.fields(TransformerConfig) if field.init}
assert vars(args).keys() == fields | {"task"}
assert args.params_dtype is torch.bfloat16 and args.activation_func is torch.nn.functional.silu

wanted = TransformerConfig(
    num_layers=4, hidden_size=64, num_attention_heads=4, params_dtype=torch.bfloat16, bf16=True,
    activation_func=torch.nn.functional.silu, add_bias_linear=False, recompute_modules=[], window_size=(8, 0),
    use_cpu_initialization=True, num_query_groups=1,  # that is the default of its flag
)


def settings(config):  # the class makes its initializers anew for each instance
    return {name: repr(value) if callable(value) else value for name, value in vars(config).items()}


config, rest = setpoint.from_namespace(TransformerConfig, args, leftovers=True)
assert vars(rest) == {"task": "squad"}
assert settings(config) == settings(wanted)
assert settings(TransformerConfig(**{name: getattr(args, name) for name in fields})) == settings(wanted)
assert settings(setpoint.from_namespace(TransformerConfig, pickle.loads(pickle.dumps(args)))) == settings(wanted)

flat = setpoint.flatten(config, ModelParallelConfig, keep=True)
assert isinstance(flat, ModelParallelConfig) and (flat.params_dtype, flat.hidden_size) == (torch.bfloat16, 64)
assert pickle.loads(pickle.dumps(dataclasses.replace(flat, hidden_size=32))).hidden_size == 32
assert {row.path for row in setpoint.describe(TransformerConfig)} == fields
print(len(fields))
"""
WORDS = """
    --num-layers 4 --hidden-size 64 --num-attention-heads 4 --params-dtype bfloat16 --bf16 --task squad
    --activation-func torch.nn.functional.silu --no-add-bias-linear --recompute-modules --window-size 8 0
    --use-cpu-initialization
"""


def test_flags_give_the_config_that_python_gives(peer_sources, write):
    pytest.importorskip("torch")
    path = os.pathsep.join([*filter(None, [os.environ.get("PYTHONPATH")]), str(peer_sources)])
    command = [*OFFLINE, sys.executable, write("train.py", PROGRAM), *WORDS.split()]
    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) > 200


def compared(folder, scratch):
    pytest.importorskip("torch")
    pytest.importorskip("omegaconf")
    command = [*OFFLINE, sys.executable, Path(__file__).with_name("megatron_switch.py"), Path(folder).resolve()]
    done = subprocess.run(command, cwd=scratch, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_the_published_package_switches(peer_sources, tmp_path):
    folder = peer_sources.with_name("newer-megatron")
    if not folder.is_dir():
        pytest.skip("run `make peers` first")
    result = compared(folder, tmp_path)
    flags = result["flags"]
    assert (flags["flags"], flags["tried"], flags["not in help"]) == (1012, 1012, [])
    assert {difference.partition(":")[0] for difference in flags["differences"]} == TUPLES
    assert result["saved"] == {"saved": 3, "equal": 3, "refused by both": 0, "only ours": 0, "differences": []}
    assert result["cli"]["generated"]["equal, also in a rerun"] > 50


def test_a_checkout_switches_with_all_its_launches(tmp_path):
    folder = os.environ.get("SETPOINT_MEGATRON") or pytest.skip("optional: set SETPOINT_MEGATRON to a checkout")
    flags, launches, saved, cli = compared(folder, tmp_path).values()
    assert (flags["tried"], flags["differences"], flags["not in help"]) == (flags["flags"], [], [])
    assert (launches["differences"], saved["differences"]) == ([], [])
    assert min(launches["first"], saved["equal"], cli["launches"]["equal, also in a rerun"]) > 250
