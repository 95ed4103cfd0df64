import os
import subprocess
import sys

import pytest

from setpoint.tuned import devices

CUDA, HIP, ROCR = "CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"
VARIABLES = ["SETPOINT_DEVICE", "CUDA_DEVICE_ORDER", CUDA, HIP, ROCR]
H100, A100, A400 = ["NVIDIA H100 PCIe", "sm_90"], ["NVIDIA A100-SXM4-80GB", "sm_80"], ["NVIDIA RTX A400", "sm_86"]
ROWS = """00000000:65:00.0, GPU-bb22, NVIDIA A100-SXM4-80GB, 8.0, 81920
00000000:17:00.0, GPU-aa11, NVIDIA RTX A400, 8.6, 4094
00000000:CA:00.0, GPU-bb33, NVIDIA H100 PCIe, 9.0, [Insufficient Permissions]"""
LISTING = """GPU 0: NVIDIA A100-SXM4-80GB (UUID: GPU-bb22)
  MIG 3g.40gb     Device  0: (UUID: MIG-cc44)
  MIG 3g.40gb     Device  1: (UUID: MIG-cc55)
GPU 1: NVIDIA RTX A400 (UUID: GPU-aa11)
GPU 2: NVIDIA H100 PCIe (UUID: GPU-bb33)
  MIG 1g.10gb     Device  0: (UUID: MIG-dd66)"""


@pytest.fixture(autouse=True)
def bare_machine(tmp_path, monkeypatch):
    for name in VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(devices, "_SYSFS", tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    for probe in ("_amd_gpus", "_nvidia_smi"):
        monkeypatch.setattr(devices, probe, getattr(devices, probe).__wrapped__)


def test_no_gpu_is_no_error(write, monkeypatch):
    assert devices.device_names(None) == []
    os.chmod(write("nvidia-smi", "#!/bin/sh\necho 'cannot reach the driver'; exit 9"), 0o755)
    assert devices.device_names(None) == []
    monkeypatch.setenv("SETPOINT_DEVICE", "gfx942")
    assert (devices.device_names(None), devices.device_names("gfx90a")) == (["gfx942"], ["gfx90a"])


@pytest.fixture
def nvidia(write):
    def installed(rows=ROWS):
        script = f"#!/bin/sh\nif [ $1 = -L ]; then echo '{LISTING}'; else echo '{rows}'; fi"
        os.chmod(write("nvidia-smi", script), 0o755)

    return installed


@pytest.fixture
def amd(write):
    def installed(*gpus):
        """Each is a version and a unique id. Node 0 is the CPU, and node 10 comes after node 5."""
        for place, (version, unique_id) in enumerate([(0, 0), *gpus]):
            text = f"gfx_target_version {version}\ndrm_render_minor {place}\nunique_id {unique_id}\n"
            write(f"kfd/kfd/topology/nodes/{place * 5}/properties", text)

    return installed


@pytest.mark.parametrize(
    ("visible", "names"),
    [
        (None, H100),
        ("1,0", A100),
        (" 2 ,-1,0", A400),
        ("GPU-BB2", A100),
        ("MIG-cc55", A100),
        ("MIG-cc44,MIG-cc55", A100),
        ("MIG-GPU-bb22/1/0", A100),
        *((hidden, []) for hidden in ("", "-1,1", "3,0", ",0", "none,0", "1,1", "GPU-bb", "GPU-", "MIG-ee", "MIG-cc")),
    ],
)
def test_cudas_rules_for_visible_devices(nvidia, monkeypatch, visible, names):
    nvidia()
    if visible is not None:
        monkeypatch.setenv(CUDA, visible)
    assert (devices.device_names(None), devices.has_gpu()) == (names, True)


def test_the_order_may_be_that_of_the_bus(nvidia, monkeypatch):
    nvidia()
    monkeypatch.setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID")
    assert devices.device_names(None) == A400
    monkeypatch.setenv(CUDA, "2")
    assert devices.device_names(None) == H100


def test_a_driver_that_lacks_a_column(write):
    refusal = """echo 'Field "compute_cap" is not a valid field to query.'; exit 2"""
    row = "00000000:3B:00.0, GPU-aa11, Tesla V100-SXM2-32GB, 32510"
    os.chmod(write("nvidia-smi", f"#!/bin/sh\ncase $1 in *compute_cap*) {refusal};; esac\necho '{row}'"), 0o755)
    assert devices.device_names(None) == ["Tesla V100-SXM2-32GB"]


def test_one_faulty_card_does_not_hide_the_others(write):
    lost = "Unable to determine the device handle for GPU0000:07:00.0: Unknown Error"
    os.chmod(write("nvidia-smi", f"#!/bin/sh\necho '{lost}'; echo '{ROWS}'; exit 15"), 0o755)
    assert devices.device_names(None) == H100


def test_detection_starts_no_driver_in_this_process(nvidia):
    """It could do so only by opening a device or loading a library, and no fork could use the GPU afterwards."""
    nvidia()
    program = """
import sys
from setpoint.tuned import devices
sys.addaudithook(lambda event, args: event in ("open", "import", "ctypes.dlopen") and print(event, args[0]))
print(devices.device_names(None))
"""
    *events, names = subprocess.check_output([sys.executable, "-c", program], text=True).splitlines()
    assert names == str(H100)
    assert [each for each in events if not each.startswith("open ") or each.startswith("open /dev/")] == []


def test_a_cell_that_the_driver_cannot_fill(nvidia):
    nvidia("[N/A], GPU-aa11, NVIDIA GB10, [N/A], [N/A]")
    assert devices.device_names(None) == ["NVIDIA GB10"]


@pytest.mark.parametrize(
    ("variables", "names"),
    [
        ({}, ["AMD Instinct MI250X", "gfx90a"]),
        ({HIP: "1", CUDA: "2"}, ["gfx1100"]),
        ({CUDA: "2"}, ["gfx942"]),
        ({ROCR: "GPU-00ABCDEF01234567"}, ["gfx1100"]),
        ({ROCR: "2,GPU-00ab", HIP: "1"}, ["gfx1100"]),
        ({ROCR: "GPU-abcdef01234567"}, []),
        ({ROCR: "GPU-0000"}, []),
        ({ROCR: "2,2,1", HIP: "1"}, []),
        ({HIP: "7,0"}, []),
    ],
)
def test_rocms_rules_for_visible_devices(amd, write, monkeypatch, variables, names):
    amd((90010, 0), (110000, 0xABCDEF01234567), (90402, 0xF << 60))
    write("drm/renderD1/device/product_name", "AMD Instinct MI250X\n")
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert devices.device_names(None) == names


def test_a_card_comes_before_the_processors_graphics(amd, nvidia, monkeypatch):
    amd((100306, 0))
    assert devices.device_names(None) == ["gfx1036"]
    nvidia()
    assert devices.device_names(None) == H100
    amd((100306, 0), (110000, 0))
    assert devices.device_names(None) == ["gfx1100"]
    monkeypatch.setenv(CUDA, "")
    monkeypatch.setenv(HIP, "0")
    assert devices.device_names(None) == ["gfx1036"]
