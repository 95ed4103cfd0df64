"""Of other projects' settings, only their credentials are masked. The expected masks are model-labelled."""

import ast
import dataclasses
import tomllib
import warnings

import pytest
import yaml

from setpoint.secrets.credentials import LIKELY, rank_of
from setpoint.secrets.finder import CredentialFinder

pytestmark = pytest.mark.slow


def yaml_values(node, path=()):
    if isinstance(node, yaml.MappingNode):
        for key, item in node.value:
            yield from yaml_values(item, (*path, str(key.value)))
    elif isinstance(node, yaml.SequenceNode):
        for index, item in enumerate(node.value):
            yield from yaml_values(item, (*path, str(index)))
    elif node is not None:
        yield path, node.value


def toml_values(data, path=()):
    if isinstance(data, dict | list):
        for key, item in data.items() if isinstance(data, dict) else enumerate(data):
            yield from toml_values(item, (*path, str(key)))
    else:
        yield path, str(data)


def python_values(text):
    """The texts that keywords and fields are given, which is how Python configs and schemas hold settings."""
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(text)
    for node in ast.walk(tree):
        if isinstance(node, ast.keyword | ast.AnnAssign) and isinstance(getattr(node.value, "value", None), str):
            name = node.arg if isinstance(node, ast.keyword) else ast.unparse(node.target)
            yield (name or "",), node.value.value


READERS = {
    ".yaml": lambda text: yaml_values(yaml.compose(text, yaml.CSafeLoader)),
    ".yml": lambda text: yaml_values(yaml.compose(text, yaml.CSafeLoader)),
    ".toml": lambda text: toml_values(tomllib.loads(text)),
    ".py": python_values,
}


def masks_in(folders):
    """How many values the files have, and the key and the text of those that are masked."""
    finder, count, masks = CredentialFinder(), 0, set()
    for file in (file for folder in folders for file in folder.rglob("*") if file.suffix in READERS):
        try:
            values = list(READERS[file.suffix](file.read_text()))
        except (yaml.YAMLError, SyntaxError, ValueError, IsADirectoryError):
            continue
        count += len(values)
        masks |= {(path[-1], text) for path, text in values if finder.within(path, text)}
    return count, masks


def test_only_the_passwords_of_hydras_examples_are_masked_in_the_corpus(corpus):
    count, masks = masks_in([corpus])
    assert count > 100_000
    assert masks == {("password", text) for text in ("secret", "drowssap", "1234")}


def test_nothing_is_masked_in_the_wheels(peer_sources):
    count, masks = masks_in(peer_sources / name for name in ("lm_eval", "maxtext", "mmdet", "megatron", "torchtitan"))
    assert count > 100_000
    assert masks == set()


def test_of_the_training_arguments_only_the_hubs_token_is_a_credential():
    fields = dataclasses.fields(pytest.importorskip("transformers").TrainingArguments)
    assert {field.name for field in fields if rank_of(field.name) >= LIKELY} - {"push_to_hub_token"} == {"hub_token"}
