"""A schema of any size in sections of 25 fields, with a file that sets them all."""

from itertools import cycle

FIELDS = [
    ("int", "0", "2048"),
    ("float", "1.0", "0.0003"),
    ("str", "''", "checkpoints/run"),
    ("bool", "False", "true"),
    ("int | None", "None", "16"),
    ("int", "1", "8"),
    ("list[int]", "field(default_factory=list)", "[4, 8, 16]"),
    ("str", "'fp32'", '"bf16"'),
    ("float", "0.0", "0.95"),
    ("bool", "True", "false"),
]


def write_workload(folder, size):
    """Write `schema.py`, with the class `Run`, and `run.yaml`. Each section's `f0` and `f5` are ints."""
    code, text, sections = ["from dataclasses import dataclass, field"], [], range(size // 25)
    for section in sections:
        code += ["@dataclass", f"class Part{section}:"]
        text.append(f"part{section}:")
        for index, (annotation, default, value) in zip(range(25), cycle(FIELDS)):
            code += [f"    f{index}: {annotation} = {default}", f'    """Setting {index} of part {section}."""']
            text.append(f"  f{index}: {value}")
    code += ["@dataclass", "class Run:", *(f"    part{n}: Part{n} = field(default_factory=Part{n})" for n in sections)]
    (folder / "schema.py").write_text("\n".join(code) + "\n")
    (folder / "run.yaml").write_text("\n".join(text) + "\n")
