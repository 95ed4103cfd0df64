from dataclasses import dataclass, field, make_dataclass
from pathlib import Path
from typing import Annotated

import pytest
from reports import mistakes, report

import setpoint
from setpoint import Resolved, Tuned

TABLE = """\
entries:
  - {arch: gfx90a, when: {dtype: float16}, params: {Launch: {BlockSize: 512, ItemsPerThread: 4}, UNROLL: 1}}
  - {arch: gfx90a, when: {dtype: float32}, params: {Launch: {BlockSize: 256, ItemsPerThread: 8}}}
  - {arch: unknown, params: {Launch: {BlockSize: 64}}}
"""


@dataclass
class Kernel:
    block_size: int = 128
    items_per_thread: int = 1
    unroll: bool = False


@dataclass
class Run:
    dtype: str = "float16"
    kernel: Annotated[Kernel, Tuned("table.yaml", dtype="${dtype}")] = field(default_factory=Kernel)


@pytest.fixture(autouse=True)
def table(write, monkeypatch):
    monkeypatch.setenv("SETPOINT_DEVICE", "gfx90a:sramecc+:xnack-")
    write("table.yaml", TABLE)


@pytest.mark.parametrize(
    ("overrides", "options", "kernel", "warnings"),
    [
        ([], {}, Kernel(512, 4, True), []),
        (["dtype=float32"], {}, Kernel(256, 8), []),
        (["kernel.block_size=1"], {}, Kernel(1, 4, True), []),
        (["kernel.block_size=1", "~kernel.block_size"], {}, Kernel(512, 4, True), []),
        ([], {"default": Run(kernel=Kernel(2, 2))}, Kernel(512, 4, True), []),
        (["dtype=int8"], {}, Kernel(), ["untuned"]),
        ([], {"device": "gfx1100"}, Kernel(64), ["tuned-fallback"]),
    ],
)
def test_the_row_lies_between_defaults_and_overrides(overrides, options, kernel, warnings):
    run = setpoint.load(Resolved[Run], overrides=overrides, **options)
    assert (run.value.kernel, [warning.code for warning in run.warnings]) == (kernel, warnings)


def test_explain_shows_the_tables_line(write, capsys):
    with pytest.raises(SystemExit):
        setpoint.cli(
            Run,
            [write("a.yaml", "kernel: {block_size: 2}"), "kernel.block_size=3", "--explain=kernel.block_size"],
            device="gfx90a",
        )
    assert capsys.readouterr().out == (
        "kernel.block_size = 3\n"
        "  set to    3     flag kernel.block_size\n"
        "  overrides 2     a.yaml:1:22\n"
        "  overrides 512   table.yaml:2:5 (tuned for gfx90a, dtype=float16)\n"
        "  overrides 128   default\n"
    )


def test_the_warnings_in_full():
    def warning(**options):
        return str(*setpoint.load(Resolved[Run], **options).warnings)

    assert warning(device="gfx900a") == (
        "warning[tuned-fallback]: `kernel` is not tuned for gfx900a, dtype=float16, so it takes the row of `unknown`\n"
        " --> table.yaml:4:5\nhelp: did you mean `gfx90a`?"
    )
    assert warning(device="gfx90a", overrides=["dtype=int8"]) == (
        "warning[untuned]: `kernel` is not tuned for gfx90a, dtype=int8, so it keeps its defaults\n --> table.yaml"
    )


def test_saving_and_templates_leave_the_table_in_charge(write):
    run = setpoint.load(Resolved[Run], overrides=["kernel.block_size=128"])
    assert setpoint.dump(run, changed_only=True) == "kernel:\n  block_size: 128\n"
    assert "items_per_thread: 4" in setpoint.dump(run)
    assert setpoint.load(Run, write("template.yaml", setpoint.template(Run))).kernel == Kernel(512, 4, True)


def test_nested_and_required_fields():
    @dataclass
    class Launch:
        block_size: int

    @dataclass
    class Nested:
        launch: Launch

    @dataclass
    class Job:
        kernel: Annotated[Nested, Tuned("table.yaml", dtype="float32")]
        raw: Annotated[dict | None, Tuned("table.yaml", dtype="float32")] = None

    assert setpoint.load(Job) == Job(Nested(Launch(256)), {"Launch": {"BlockSize": 256, "ItemsPerThread": 8}})
    assert setpoint.load(Job, overrides=["raw=null"]).raw is None


def test_a_missing_table_is_one_mistake():
    Path("table.yaml").unlink()
    assert [found.code for found in mistakes(Run).diagnostics] == ["missing-file"]


def test_a_bad_selector_is_reported_where_its_value_was_set(write):
    header = Path(__file__).parents[2] / ".cache/rocprim/7.2.4/rocprim/device/detail/config/device_merge.hpp"
    if not header.exists():
        pytest.skip("optional: the rocPRIM headers are absent")

    @dataclass
    class Merge:
        dtype: str = "int"
        kernel: Annotated[Kernel, Tuned(header, key_type="${dtype}", value_type="${dtype}")] = field(
            default_factory=Kernel
        )

    assert [warning.code for warning in setpoint.load(Resolved[Merge], device="gfx950").warnings] == ["untuned"]
    assert setpoint.load(Resolved[Merge], device="gfx1031").value.kernel == Kernel(512, 2)
    assert "cannot be `flaot`\n --> a.yaml:1:8" in report(Merge, write("a.yaml", "dtype: flaot"))


def test_a_reference_to_another_section_wins_over_the_row(write):
    table = write("own.yaml", "entries: [{arch: gfx90a, params: {size: 256}}]")
    kernel = make_dataclass("Kernel", [("size", int, 1)])
    pair = make_dataclass("Pair", [(name, Annotated[kernel, setpoint.Tuned(table)]) for name in "ab"])
    assert setpoint.load(pair, device="gfx90a", overrides=["b=${a}"]).b.size == 256
    assert setpoint.load(pair, device="gfx90a", overrides=["b=${a}", "a.size=32"]).b.size == 32


def test_a_device_without_rows_is_told_which_architectures_have_some(write):
    write("few.yaml", "architectures: [gfx906]\nentries: [{arch: gfx90a, params: {block_size: 1}}]")

    @dataclass
    class Few:
        kernel: Annotated[Kernel, setpoint.Tuned("few.yaml")] = field(default_factory=Kernel)

    [warning] = setpoint.load(Resolved[Few], device="gfx906").warnings
    assert "the table has rows for `gfx90a`" in str(warning)


@pytest.mark.parametrize(("text", "code"), [("???", "missing-value"), ("${nothing}", "bad-reference")])
def test_a_selector_whose_key_has_no_value_reports_that_key(write, text, code):
    with pytest.raises(setpoint.ConfigError) as caught:
        setpoint.load(Run, write("a.yaml", f"dtype: {text}"))
    assert [(found.code, found.origin.line) for found in caught.value.diagnostics] == [(code, 1)]


def test_a_selector_that_needs_a_key_of_its_own_row_is_refused():
    kernel = Annotated[dict, Tuned("table.yaml", dtype="${dtype}")]
    schema = make_dataclass("Circular", [("dtype", str), ("kernel", kernel, field(default_factory=dict))])
    with pytest.raises(setpoint.ConfigError) as caught:
        setpoint.load(schema, overrides=["dtype=${kernel.UNROLL}"])
    assert [found.code for found in caught.value.diagnostics] == ["bad-reference"]


def test_a_selector_whose_key_is_required_reports_that_key():
    kernel = Annotated[Kernel, Tuned("table.yaml", dtype="${dtype}")]
    schema = make_dataclass("Needy", [("dtype", str), ("kernel", kernel, field(default_factory=Kernel))])
    with pytest.raises(setpoint.ConfigError) as caught:
        setpoint.load(schema)
    assert [found.message for found in caught.value.diagnostics] == ["`dtype` is required, and nothing sets it"]
