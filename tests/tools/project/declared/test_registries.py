"""A section with a `type` or a short `class_path` is held to the project's class of that name."""

import json

import pytest

HEADS = """\
@MODELS.register_module()
class PoseHead:
    def __init__(self, channels: int, joints: int = 17, sigma: float = 1.0): ...

@register("fast-head")  # by a name of its own
@dataclass
class Fast:
    width: int = 1

class Plain:
    def __init__(self, depth: int): ...
LOSSES.register("plain_loss", func=Plain)

@MODELS.register()
class Whole:
    def __init__(self, opt): ...

def build(cfg):
    weight = cfg.pop("weight")
"""


@pytest.fixture
def said(write, run):
    write("setup.py"), write("lab/__init__.py"), write("lab/heads.py", HEADS)

    def said(text, name="configs/a.py"):
        found = json.loads(run("check", "--format=json", write(name, text)).stdout)["diagnostics"]
        return [f"{each['severity']} {each['code']}" for each in found]

    return said


@pytest.mark.parametrize(
    ("section", "expected"),
    [
        ("type='PoseHead', channels=8, weight=2, priority=1, sigma=(1, 2)", []),
        ("type='PoseHead', channels=8, jionts=2", ["error unknown-key"]),
        ("type='lab.PoseHead', channels=8, jionts=2", ["error unknown-key"]),
        ("type='PoseHead', channels=8, stride=2", ["warning unknown-key"]),
        ("type='PoseHead', channels='8'", ["error invalid-value"]),
        ("type='PoseHead', channels='many'", ["error invalid-value"]),
        ("type='PoseHead', stride=2, size=1, channels='many'", []),
        ("type='PoseHaed', channels=8", ["warning unknown-target"]),
        ("type='fast-head', widht=1", ["error unknown-key"]),
        ("type='plain_loss', depht=1", ["error unknown-key"]),
        ("name='plain_loss', depht=1", ["warning unknown-key"]),
        ("type='Plain', depth='deep'", []),
        ("type='Whole', anything=1", []),
        ("type='ResNet', depth=50", []),
        ("type='other.PoseHead', channels='many'", []),
        ("_scope_='other', type='Net', head=dict(type='PoseHead', channels='many')", []),
        ("type='OtherNet', head=dict(type='PoseHead', channels='many', stride=2)", []),
    ],
)
def test_a_registered_name(said, section, expected):
    assert said(f"head = dict({section})") == expected


def test_a_config_of_another_scope(said):
    assert said("default_scope = 'other'\nhead = dict(type='PoseHead', channels='many')") == []


def test_a_key_that_overrides_a_base_s_section(said, write):
    write("configs/base.py", "head = dict(type='PoseHead', channels=8)")
    assert said("_base_ = 'base.py'\nhead = dict(chanels=4)") == ["error unknown-key"]


def test_an_imported_class(said):
    assert said("from lab.heads import Plain\nhead = dict(type=Plain, depth=1, stride=2)") == ["error unknown-key"]
    assert said("from lab.haeds import Plain\nhead = dict(type=Plain)") == ["error unknown-target"]


@pytest.mark.parametrize(
    ("section", "expected"),
    [
        ("class_path: Plain, init_args: {depth: '3'}", []),
        ("class_path: Plain, init_args: {depth: deep}", ["error invalid-value"]),
        ("class_path: Plain, init_args: {stride: 1}", ["error unknown-key"]),
        ("class_path: Plian", ["warning unknown-target"]),
        ("class_path: Plain, init_arg: {depth: 1}", ["warning unknown-key"]),
        ("class_path: AdamW, init_args: {lr: 1}", []),
    ],
)
def test_a_short_class_path(said, section, expected):
    assert said(f"model: {{{section}}}", "configs/a.yaml") == expected
