"""The targets of picker functions, and which of them serves a GPU, an architecture or a generation."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from setpoint.tuned.model import UNKNOWN
from setpoint.tuned.products import ARCHITECTURES
from setpoint.tuned.rocprim.expressions import not_understood
from setpoint.tuned.rocprim.includes import IncludedHeaders
from setpoint.tuned.rocprim.syntax import without_comments
from setpoint.tuned.rocprim.terms import NameTerm, Term

# The GPUs that rocPRIM names. It asks the driver for a GPU's architecture, so a header tells only those of its targets.
_INSTINCTS = ("mi50", "mi100", "mi210", "mi300a", "mi300x", "mi308x", "mi325x", "mi350x")
_RADEONS = ("v620", "rx6900", "rx7900", "rx9060", "rx9070")
_UNSET = (UNKNOWN, "generic", "invalid")


class GpuTarget(NamedTuple):
    """Each part is empty where it is unknown or generic."""

    gpu: str = ""
    arch: str = ""
    gen: str = ""
    rep: str = "amdgcn"

    def __str__(self) -> str:
        return self.gpu or self.arch or self.gen or UNKNOWN


def target(what: Term) -> GpuTarget:
    """From `comp_target<...>`. Raises NotUnderstood."""
    if not isinstance(what, NameTerm) or what.word != "comp_target" or not 1 <= len(what.arguments or ()) <= 4:
        raise not_understood(what)
    found = {}
    slots = (("gen", "gen"), ("arch", "target_arch"), ("gpu", "gpu"), ("rep", "rep"))
    for (part, enum), argument in zip(slots, what.arguments or (), strict=False):
        if not isinstance(argument, NameTerm) or argument.scope is None or argument.scope.word != enum:
            raise not_understood(argument)
        found[part] = "" if argument.word in _UNSET else argument.word
    return GpuTarget(**found)


def best(device: GpuTarget, listed: Sequence[GpuTarget]) -> GpuTarget:
    """The listed target with the same GPU, else architecture, else generation, else `unknown`. The later one wins."""
    for part in range(3):
        for candidate in reversed(listed):
            if device[part] and candidate[part] == device[part]:
                return candidate
    return GpuTarget()


class Hardware:
    """What the headers know of devices.

    Attributes:
        devices: The target for each name that a look-up may use.
        gpus: The names of GPUs. Those that are not among the devices have no known architecture.
        has_generations: Whether the generation of an architecture without a target is known.
    """

    def __init__(self, listed: Sequence[GpuTarget], includes: IncludedHeaders) -> None:
        generations = _generations(includes)
        self.has_generations = bool(generations)
        generations = {one.arch: one.gen for one in listed if one.arch} | generations
        architectures = {gpu: ARCHITECTURES[gpu] for gpu in (*_INSTINCTS, *_RADEONS)}
        architectures |= {one.gpu: one.arch for one in listed if one.gpu}
        self.gpus = list(dict.fromkeys([*architectures, *_members(includes, "gpu")]))
        self.devices = {UNKNOWN: GpuTarget()}
        for gen in filter(None, [*generations.values(), *(one.gen for one in listed)]):
            self.devices[gen] = GpuTarget(gen=gen)
        for arch in [*generations, *_members(includes, "target_arch")]:
            self.devices[arch] = GpuTarget("", arch, generations.get(arch, ""))
        for gpu, arch in architectures.items():
            # A version of rocPRIM that does not know this GPU goes by its architecture, and picks the same target.
            self.devices[gpu] = GpuTarget(gpu, arch, generations.get(arch, ""))


def _members(includes: IncludedHeaders, enum: str) -> list[str]:
    return [name for name in includes.enumerators(enum) if name not in _UNSET]


def _generations(includes: IncludedHeaders) -> dict[str, str]:
    """From the `switch` in `gen_from_target_arch`, or nothing if that has another form."""
    head = r"\bgen\s+gen_from_target_arch\s*\([^()]*\)\s*\{\s*switch\s*\(\s*\w+\s*\)\s*\{([^{}]*)\}"
    for text in includes.texts("gen_from_target_arch"):
        if body := re.search(head, without_comments(text)):
            found = {}
            for statement in filter(str.strip, body[1].split(";")):
                labels, _, result = statement.partition("return")
                if not (gen := re.fullmatch(r"\s*gen::(\w+)\s*", result)):
                    return {}
                for arch in re.findall(r"case\s+target_arch::(\w+)\s*:", labels):
                    found[arch] = "" if gen[1] in _UNSET else gen[1]
            return {arch: gen for arch, gen in found.items() if arch not in _UNSET}
    return {}
