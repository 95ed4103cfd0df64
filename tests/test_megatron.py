"""megatron-core's own `TransformerConfig`, through the argparse bridge."""

import os
import subprocess
import sys

import pytest
from offline import OFFLINE

pytestmark = pytest.mark.slow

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
)


def settings(config):  # the class makes its initializers anew for each instance
    return {name: repr(value) if callable(value) else value for name, value in vars(config).items()}


config, rest = setpoint.from_namespace(TransformerConfig, args, leftovers=True)
assert vars(rest) == {"task": "squad"}
assert settings(config) == settings(wanted)
assert settings(TransformerConfig(**{name: getattr(args, name) for name in fields})) == settings(wanted)
assert settings(setpoint.from_namespace(TransformerConfig, pickle.loads(pickle.dumps(args)))) == settings(wanted)

flat = setpoint.flatten(config, ModelParallelConfig, keep=True)
assert type(flat) is ModelParallelConfig and (flat.params_dtype, flat.hidden_size) == (torch.bfloat16, 64)
assert {row.path for row in setpoint.describe(TransformerConfig)} == fields
print(len(fields))
"""
WORDS = """
    --num-layers 4 --hidden-size 64 --num-attention-heads 4 --params-dtype bfloat16 --bf16 --task squad
    --activation-func torch.nn.functional.silu --no-add-bias-linear --recompute-modules --window-size 8 0
"""


def test_flags_give_the_config_that_python_gives(peer_sources, write):
    pytest.importorskip("torch")
    path = os.pathsep.join([*filter(None, [os.environ.get("PYTHONPATH")]), str(peer_sources)])
    command = [*OFFLINE, sys.executable, write("train.py", PROGRAM), *WORDS.split()]
    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) > 200
