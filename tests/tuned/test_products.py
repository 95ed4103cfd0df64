import json
from dataclasses import dataclass, field
from typing import Annotated

import pytest

import setpoint
from setpoint.engine import tuning
from setpoint.tuned import read
from setpoint.tuned.products import architecture_of

HEADER = "template<unsigned int arch, class T, class enable = void> struct default_fill_config {};" + "".join(
    f"template<class T> struct default_fill_config<static_cast<unsigned int>(target_arch::{arch}), T>"
    f" : fill<{size}> {{}};"
    for arch, size in [("gfx942", 512), ("unknown", 128)]
)


@pytest.fixture
def header(write):
    pytest.importorskip("tree_sitter_cpp")
    return read(write("device_fill.hpp", HEADER), names=["size"])


@pytest.fixture
def table_for(write):
    def written(*archs):
        return read(write("t.yaml", json.dumps({"entries": [{"arch": arch, "params": {"a": 1}} for arch in archs]})))

    return written


@pytest.mark.parametrize(
    ("name", "arch"),
    [
        ("AMD_Instinct_MI325_OAM", "gfx942"),
        ("AMD Instinct MI250X / MI250", "gfx90a"),
        ("AMD Radeon RX 7900XTX", "gfx1100"),
        ("AMD Radeon(TM) 780M Graphics", "gfx1103"),
        ("NVIDIA A100-SXM4-80GB", "sm_80"),
        ("NVIDIA H20-3e", "sm_90"),
        *((name, None) for name in ("AMD Instinct MI500", "Radeon RX 6800M", "GeForce GTX 780M", "NVIDIA RTX A1000")),
    ],
)
def test_only_a_whole_model_tells_the_architecture(name, arch):
    assert architecture_of(name) == arch


@pytest.mark.parametrize(
    ("name", "kind", "arch"),
    [
        ("AMD Radeon 8060S", "exact", "Radeon_8060S_Graphics"),
        ("AMD Instinct MI300X OAM", "exact", "AMD Instinct MI300X"),
        ("AMD Instinct MI325X", "exact", "gfx942"),
        ("NVIDIA H100 PCIe", "exact", "sm_90"),
        ("AMD Instinct MI210", "fallback", "unknown"),
        ("Acme 7", "fallback", "unknown"),
    ],
)
def test_a_table_knows_a_gpu_by_any_of_its_names_and_then_by_architecture(table_for, name, kind, arch):
    answer = table_for("gfx942", "sm_90", "AMD Instinct MI300X", "Radeon_8060S_Graphics", "unknown").lookup(name)
    assert (answer.kind, answer.arch) == (kind, arch)


def test_a_header_refuses_only_a_name_whose_architecture_cannot_be_told(header):
    names = ["AMD Instinct MI300X", "mi325x", "AMD Instinct MI210", "gfx1300:xnack-", "sm_90", "unknown"]
    assert [header.lookup(name, T="int").params["size"] for name in names] == [512, 512, 128, 128, 128, 128]
    with pytest.raises(setpoint.ConfigError, match="the architecture of `AMD Radeon Graphics` is unknown"):
        header.lookup("AMD Radeon Graphics", T="int")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("detected", "size"),
    [(["Acme 7", "gfx942"], 512), (["Acme 7", "gfx1300"], 128), (["AMD Instinct MI300X", "gfx941"], 128), ([], 128)],
)
def test_a_detected_card_goes_by_its_detected_architecture(header, monkeypatch, detected, size):
    @dataclass
    class Job:
        kernel: Annotated[dict[str, int], setpoint.Tuned(header, T="int")] = field(default_factory=dict)

    monkeypatch.setattr(tuning, "device_names", lambda given: detected)
    assert setpoint.load(Job).kernel == {"size": size}
