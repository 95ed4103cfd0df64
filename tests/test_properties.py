"""What holds for every schema."""

import json
import os
import tempfile
from dataclasses import asdict, field, make_dataclass
from pathlib import Path
from typing import Literal
from unittest import mock

import yaml
from hypothesis import given
from hypothesis import strategies as st

import setpoint

TEXT = st.sampled_from(["no", "3.10", "0123", "12:30", "a=b", "0,1", "#f", "null", "[a]", "1e3"]) | st.text(
    "ab1 _-.,:'\"#=[]{}é", max_size=6
)
INTS, FLOATS = st.integers(-(2**63), 2**63 - 1), st.floats(allow_nan=False, allow_infinity=False)
KINDS = [
    (int, INTS),
    (float, FLOATS),
    (bool, st.booleans()),
    (str, TEXT),
    (float | int, INTS | FLOATS),
    (Literal["on", "off", 3], st.sampled_from(["on", "off", 3])),
    (list[str], st.lists(TEXT, max_size=3)),
    (list[list[float]], st.lists(st.lists(FLOATS, max_size=2), max_size=2)),
    (dict[str, int], st.dictionaries(st.sampled_from(["a", "B", "c.d", "1"]), INTS)),
]


@st.composite
def configs(draw, depth=2):
    """A schema, a value for each of its fields, and the same values by path."""
    fields, tree, flat = [], {}, {}
    for name in draw(st.lists(st.sampled_from(["lr", "top_k", "x", "n2"]), min_size=1, unique=True)):
        if depth and draw(st.booleans()):
            kind, tree[name], inner = draw(configs(depth - 1))
            flat |= {(name, *path): value for path, value in inner.items()}
            fields.append((name, kind | None, None) if draw(st.booleans()) else (name, kind))
        else:
            kind, values = draw(st.sampled_from(KINDS))
            tree[name] = flat[name,] = draw(values)
            fields.append((name, kind, field()))
    return make_dataclass("Generated", fields, kw_only=True), tree, flat


def word(value):
    return value if isinstance(value, str) else json.dumps(value)


def flags(flat):
    return [f"--{'.'.join(path)}={word(value)}" for path, value in flat.items()]


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f'"{key}" = {item}' for key, item in value.items()) + "}"
    return json.dumps(value)


@given(configs())
def test_every_source_gives_the_same_value(config):
    schema, tree, flat = config
    texts = {
        "a.yaml": yaml.safe_dump(tree, sort_keys=False),
        "a.json": json.dumps(tree),
        "a.toml": "\n".join(f"{'.'.join(path)} = {toml(value)}" for path, value in flat.items()),
    }
    results = {"flags": setpoint.load(schema, overrides=flags(flat)), "default": setpoint.load(schema, default=tree)}
    with tempfile.TemporaryDirectory() as folder:
        for name, text in texts.items():
            Path(folder, name).write_text(text, encoding="utf-8")
            results[name] = setpoint.load(schema, Path(folder, name))
    with mock.patch.dict(os.environ, {"GEN_" + "__".join(path).upper(): word(v) for path, v in flat.items()}):
        results["environment"] = setpoint.load(schema, env_prefix="GEN_")
    assert {source: repr(asdict(result)) for source, result in results.items()} == dict.fromkeys(results, repr(tree))


@given(configs(), st.data())
def test_the_order_of_overrides_is_free(config, data):
    schema, tree, flat = config
    assert asdict(setpoint.load(schema, overrides=data.draw(st.permutations(flags(flat))))) == tree
