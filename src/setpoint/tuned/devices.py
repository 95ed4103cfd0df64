"""Which GPU this machine has, found without a framework and without opening the device."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

_SYSFS = Path("/sys/class")
_COLUMNS = ("pci.bus_id", "uuid", "name", "compute_cap", "memory.total")

# The topology files show a recent processor's graphics just as they show a card, so only the architecture tells.
_INTEGRATED = re.compile(r"gfx(?:90[29c]|1013|103[3567]|1103|115.)")


@dataclass(frozen=True)
class _Gpu:
    product: str
    arch: str
    uuid: str  # empty if it has none
    is_integrated: bool = False
    speed: tuple[int, int] = (0, 0)  # only for ranking


def device_names(given: str | None) -> list[str]:
    """The name that the user gave, or else the detected GPU's product name and architecture. Empty without a GPU."""
    if named := (given or os.environ.get("SETPOINT_DEVICE", "")).strip():
        return [named]
    gpus = _visible_to_hip()
    if all(gpu.is_integrated for gpu in gpus):
        gpus += _visible_to_cuda()
    chosen = min(gpus, key=lambda gpu: gpu.is_integrated, default=None)
    return [name for name in (chosen.product, chosen.arch) if name] if chosen else []


def has_gpu() -> bool:
    """Whether the machine has one, even if a variable hides it."""
    return bool(_amd_gpus() or _nvidia_gpus())


def _visible_to_hip() -> list[_Gpu]:
    # The ROCm runtime hides devices first, and HIP then picks among the rest.
    every = _amd_gpus()
    indices = _selected(every, "ROCR_VISIBLE_DEVICES")
    first_repeat = next((place for place, index in enumerate(indices) if index in indices[:place]), None)
    gpus = [every[index] for index in indices[:first_repeat]]
    variable = "HIP_VISIBLE_DEVICES" if "HIP_VISIBLE_DEVICES" in os.environ else "CUDA_VISIBLE_DEVICES"
    return [gpus[index] for index in _selected(gpus, variable)]


def _visible_to_cuda() -> list[_Gpu]:
    gpus = _nvidia_gpus()
    if os.environ.get("CUDA_DEVICE_ORDER") != "PCI_BUS_ID":
        gpus = sorted(gpus, key=lambda gpu: gpu.speed, reverse=True)
    indices = _selected(gpus, "CUDA_VISIBLE_DEVICES")
    words = _words("CUDA_VISIBLE_DEVICES")[: len(indices)]
    # CUDA does not start if a device is named twice. Two MIG slices of one GPU are two devices.
    return [gpus[index] for index in indices] if len(set(words)) == len(words) else []


def _words(variable: str) -> list[str]:
    return [word.strip().lower() for word in os.environ.get(variable, "").split(",")]


def _selected(gpus: list[_Gpu], variable: str) -> list[int]:
    """The indices that the variable lists, up to the first word that does not name exactly one GPU."""
    if variable not in os.environ or not gpus:
        return list(range(len(gpus)))
    indices = []
    for word in _words(variable):
        if re.fullmatch(r"\+?[0-9]{1,9}", word):
            fits = [int(word)] if int(word) < len(gpus) else []
        else:
            start = _holder_of_slice(word) if word.startswith("mig-") else word
            fits = [index for index, gpu in enumerate(gpus) if len(start) > len("gpu-") and gpu.uuid.startswith(start)]
        if len(fits) != 1:
            break
        indices += fits
    return indices


def _holder_of_slice(word: str) -> str:
    """The UUID of the GPU that a MIG id is a part of, or nothing."""
    if word.startswith("mig-gpu-"):  # the older form, `MIG-GPU-<uuid>/<instance>/<instance>`
        return word.removeprefix("mig-").partition("/")[0]
    holder, holders = "", []
    for uuid in re.findall(r"\(uuid: ([^)]+)\)", _nvidia_smi("-L").lower()):  # each GPU, and below it its slices
        if uuid.startswith("gpu-"):
            holder = uuid
        elif uuid.startswith(word):
            holders.append(holder)
    return holders[0] if len(holders) == 1 else ""


@cache
def _amd_gpus() -> list[_Gpu]:
    gpus: list[_Gpu] = []
    nodes = (_SYSFS / "kfd/kfd/topology/nodes").glob("[0-9]*")
    for node in sorted(nodes, key=lambda node: (len(node.name), node.name)):
        pairs = (line.split() for line in _text(node / "properties").splitlines())
        properties = {pair[0]: int(pair[1]) for pair in pairs if len(pair) == 2 and pair[1].isdecimal()}
        if version := properties.get("gfx_target_version"):  # 0 for a CPU; 90010 is gfx90a
            arch = f"gfx{version // 10000}{version // 100 % 100:x}{version % 100:x}"
            product = _text(_SYSFS / f"drm/renderD{properties.get('drm_render_minor')}/device/product_name").strip()
            uuid = f"gpu-{properties['unique_id']:016x}" if properties.get("unique_id") else ""
            is_integrated = bool(properties.get("cpu_cores_count") or _INTEGRATED.fullmatch(arch))
            gpus.append(_Gpu(product, arch, uuid, is_integrated))
    return gpus


def _nvidia_gpus() -> list[_Gpu]:
    """In the order of the bus."""
    gpus = []
    # An older driver, such as 470, refuses a whole query that has `compute_cap`.
    rows = _nvidia_rows(_COLUMNS) or _nvidia_rows([name for name in _COLUMNS if name != "compute_cap"])
    for row in sorted(rows, key=lambda row: row["pci.bus_id"]):
        version = re.fullmatch(r"([0-9]+)\.([0-9]+)", row.get("compute_cap", ""))  # any cell may be `[N/A]`
        product, uuid, memory = row["name"], row["uuid"], row["memory.total"]
        # CUDA's own ranking is not published. This one puts a card for computing before one for the display.
        speed = (int(version[1]) if version else 0, int(memory) if memory.isdecimal() else 0)
        gpus.append(_Gpu(product, f"sm_{version[1]}{version[2]}" if version else "", uuid.lower(), speed=speed))
    return gpus


def _nvidia_rows(columns: Sequence[str]) -> list[dict[str, str]]:
    text = _nvidia_smi(f"--query-gpu={','.join(columns)}", "--format=csv,noheader,nounits")
    rows = ([cell.strip() for cell in line.split(",")] for line in text.splitlines())
    return [dict(zip(columns, row, strict=True)) for row in rows if len(row) == len(columns)]


@cache
def _nvidia_smi(*arguments: str) -> str:
    """What it prints, whatever its status: that also tells of one faulty card among sound ones."""
    try:
        return subprocess.run(
            ["nvidia-smi", *arguments], capture_output=True, text=True, errors="replace", timeout=30, check=False
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return ""


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:  # a container may not read the nodes of GPUs that it was not given
        return ""
