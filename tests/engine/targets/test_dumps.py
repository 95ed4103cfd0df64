"""Files in the form that Megatron-LM saves. `tests/test_megatron.py` has those that it wrote itself."""

import enum
import signal
from collections.abc import Callable
from dataclasses import dataclass, field, make_dataclass
from typing import Any, ClassVar, Literal

import pytest
from reports import codes, mistakes, report

from setpoint import Resolved, Target, load

HERE = __name__


class Backend(enum.Enum):
    flash = 1
    local = 2


class Swapped(enum.Enum):
    a = "b"
    b = "a"


class Grid(enum.Enum):
    wide = (2, 1)


class Parts(enum.Flag):
    attn = 1
    mlp = 2


def scaled(tensor, std: float = 1.0, backend: Backend = Backend.local):
    return tensor * std, backend


@dataclass
class Spec:
    depth: int = 1


@dataclass
class Schedule:
    builder: ClassVar[str] = "pkg.Builder"
    iters: int = 10
    steps: int = field(init=False)

    def __post_init__(self):
        self.steps = (self.iters or 0) * 2


@dataclass
class Run:
    schedule: Schedule = field(default_factory=Schedule)


def holder(kind):
    return make_dataclass("Holder", [("x", kind)])


def member(cls, value, name):
    return f"{{_target_: {cls}, _call_: true, _args_: [{value}], _name_: {name}}}"


def uncalled(name):
    return f"{{_target_: {name}, _call_: false}}"


FLASH = member("pkg.Backend", 1, "flash")


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        (Backend, FLASH, Backend.flash),
        (Backend | None, FLASH, Backend.flash),
        (str | dict | Backend, FLASH, Backend.flash),
        (list[Backend], f"[{FLASH}]", [Backend.flash]),
        (Literal[Backend.flash], FLASH, Backend.flash),
        (signal.Signals, member("signal.Signals", 15, "SIGTERM"), signal.SIGTERM),
        (Swapped, member("pkg.Swapped", "b", "a"), Swapped.a),
        (Grid, member("pkg.Grid", "[2, 1]", "wide"), Grid.wide),
        (Parts, member("pkg.Parts", 3, "attn|mlp"), Parts.attn | Parts.mlp),
        (Literal["torch", "vllm"], member("pkg.Gemm", "vllm", "VLLM"), "vllm"),
        (Callable, uncalled(f"{HERE}.scaled"), scaled),
        (Spec | Callable | None, uncalled(f"{HERE}.scaled"), scaled),
        (Callable | dict, "{_target_: pkg.f, _partial_: true}", {"_target_": "pkg.f", "_partial_": True}),
        (type, uncalled(f"{HERE}.Spec"), Spec),
    ],
)
def test_a_saved_object_is_read_by_its_fields_type(kind, text, value, write):
    assert load(holder(kind), write("a.yaml", f"x: {text}"), allow_targets=[HERE]).x == value


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        (Backend, member("pkg.Scope", 1, "flash"), "expects a `Backend`, but `pkg.Scope` is not one"),
        (Backend, member("pkg.Backend", 1, "local"), "are different members"),
        (Backend, member("pkg.Backend", 9, "fused"), "but got `fused`"),
        (str, FLASH, "expects text, but got a mapping"),
        (str | list, "{_target_: pkg.Layout, _call_: true}", "only the object's class was saved"),
        (Callable, uncalled("os.getcwd"), "forbidden-target"),
        (Spec | Callable, uncalled("os.getcwd"), "forbidden-target"),
        (Callable, "{_target_: os.getcwd, _partial_: true}", "forbidden-target"),
        (Callable, f"{{_target_: {HERE}.scaled, _call_: true}}", "write the name alone"),
        (Callable, f"{{_target_: {HERE}.scaled, _call_: false, std: 2}}", "write the name alone"),
        (Callable, f"{{_target_: {HERE}.scaled, _partial_: true, sdt: 2}}", "did you mean `std`"),
        (Callable, f"{{_target_: {HERE}.scaled, _partial_: true, tensor: {{_target_: {HERE}.Spec}}}}", "to be built"),
    ],
)
def test_a_saved_object_that_does_not_fit_is_refused(kind, text, message, write):
    assert message in report(holder(kind), write("a.yaml", f"x: {text}"), allow_targets=[HERE])


def test_a_partial_gets_its_typed_arguments(write):
    file = write("a.yaml", f"x: {{_target_: {HERE}.scaled, _partial_: true, _args_: [], std: 2, backend: {FLASH}}}")
    assert load(holder(Callable), file, allow_targets=[HERE]).x(3) == (6.0, Backend.flash)
    assert load(holder(Target), file, allow_targets=[HERE]).x.backend is Backend.flash


def test_a_flag_replaces_a_saved_object(write):
    assert load(holder(Backend), write("a.yaml", f"x: {FLASH}"), overrides=["--x=local"]).x is Backend.local


def test_a_dtype_needs_no_permission(write):
    numpy = pytest.importorskip("numpy")
    assert load(holder(numpy.dtype), write("a.yaml", f"x: {uncalled('numpy.float16')}")).x is numpy.float16


def test_without_a_type_it_stays_data_and_says_so(write):
    file = write("a.yaml", f"x: {uncalled('pkg.f')}")
    run = load(Resolved[holder(Any)], file)
    assert run.value.x == {"_target_": "pkg.f", "_call_": False}
    assert [warning.code for warning in run.warnings] == ["doubtful-value"]
    assert load(Resolved[dict], file).warnings == []


SAVED = f"_target_: {HERE}.Run\nschedule: {{_target_: {HERE}.Schedule, _builder_: pkg.Builder, iters: 3, steps: 99}}"


def test_what_the_class_supplies_is_passed_over(write):
    later = write("later.yaml", "schedule: {_target_: Schedule, iters: 4}")
    assert load(Run, write("a.yaml", SAVED)).schedule.steps == 6
    assert load(Run, "a.yaml", later).schedule.steps == 8
    assert load(Run, "a.yaml", overrides=["--schedule.iters=5"]).schedule.steps == 10


def test_a_computed_field_cannot_be_set_over_a_saved_file(write):
    saved = write("a.yaml", SAVED)
    assert codes(Run, saved, write("later.yaml", "schedule: {steps: 1}")) == ["unknown-key"]
    assert codes(Run, saved, overrides=["--schedule.steps=1"]) == ["unknown-key"]


def test_another_builder_is_refused(write):
    [found] = mistakes(Run, write("a.yaml", SAVED.replace("pkg.Builder", "pkg.Other"))).diagnostics
    assert found.message == "`Schedule` has the builder `pkg.Builder`, which a config cannot change"


def test_only_a_saved_instance_has_none_against_its_type(write):
    text = SAVED.replace("iters: 3", "iters: null")
    run = load(Resolved[Run], write("a.yaml", text))
    assert run.value.schedule.iters is None
    assert [found.message for found in run.warnings] == ["`schedule.iters` is declared as `int`, but is `None`"]
    assert codes(Run, write("b.yaml", text.partition("\n")[2])) == ["invalid-value"]
    assert codes(Run, write("c.yaml", SAVED), overrides=["--schedule.iters=null"]) == ["invalid-value"]
