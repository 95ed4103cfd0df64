import os

import pytest

from setpoint.tuned import devices

VARIABLES = ["SETPOINT_DEVICE", "CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"]
H100, A100 = ["NVIDIA H100 80GB HBM3", "sm_90"], ["NVIDIA A100-SXM4-80GB", "sm_80"]


@pytest.fixture(autouse=True)
def bare_machine(tmp_path, monkeypatch):
    for name in VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(devices, "_SYSFS", tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    for probe in ("_amd_gpus", "_nvidia_gpus"):
        monkeypatch.setattr(devices, probe, getattr(devices, probe).__wrapped__)


def test_no_gpu_is_no_error(write, monkeypatch):
    assert devices.device_names(None) == []
    os.chmod(write("nvidia-smi", "#!/bin/sh\necho 'cannot reach the driver'; exit 9"), 0o755)
    assert devices.device_names(None) == []
    monkeypatch.setenv("SETPOINT_DEVICE", "gfx942")
    assert (devices.device_names(None), devices.device_names("gfx90a")) == (["gfx942"], ["gfx90a"])


@pytest.mark.parametrize(("visible", "names"), [(None, H100), ("1,0", A100), ("GPU-bb", A100), ("", []), ("-1", [])])
def test_nvidia(write, monkeypatch, visible, names):
    rows = "0, GPU-aa11, NVIDIA H100 80GB HBM3, 9.0\n1, GPU-bb22, NVIDIA A100-SXM4-80GB, 8.0"
    os.chmod(write("nvidia-smi", f"#!/bin/sh\necho '{rows}'"), 0o755)
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert devices.device_names(None) == names


def test_amd(write, monkeypatch):
    for node, version in [(0, 0), (2, 90010), (10, 110000)]:
        write(f"kfd/kfd/topology/nodes/{node}/properties", f"gfx_target_version {version}\ndrm_render_minor {node}\n")
    write("drm/renderD2/device/product_name", "AMD Instinct MI250X\n")
    assert devices.device_names(None) == ["AMD Instinct MI250X", "gfx90a"]
    monkeypatch.setenv("HIP_VISIBLE_DEVICES", "1")
    assert devices.device_names(None) == ["gfx1100"]
