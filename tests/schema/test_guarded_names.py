"""Each test is a process of its own, since what has been imported matters."""

import subprocess
import sys

import pytest

PROGRAM = """
from __future__ import annotations
import sys, typing
from dataclasses import dataclass
import setpoint

if typing.TYPE_CHECKING:
    import datetime as dt
    import torch
    from pathlib import Path
    from absent import Gone
    from .broken import Broken
    from .parts import Optim
    from .trainer import Trainer
    Size = int | list[int]

@dataclass
class Train:
    out: Path | None = None
    day: dt.date | None = None
    size: Size = 1
    optim: Optim | None = None
    dtype: torch.dtype | None = None
    mask: torch.Tensor | None = None
    trainer: Trainer | None = None
    gone: Gone = None
    broken: Broken = None

print(setpoint.cli(Train), [name for name in ("torch", "app.trainer") if name in sys.modules])
"""


@pytest.fixture
def launch(write):
    write("app/__init__.py")
    write("app/main.py", PROGRAM)
    write("app/parts.py", "import dataclasses\n@dataclasses.dataclass\nclass Optim:\n    lr: float = 0.1")
    write("app/broken.py", "import dataclasses, absent\n@dataclasses.dataclass\nclass Broken: ...")
    write("app/trainer.py", "import torch\nclass Trainer(torch.nn.Module): ...")

    def launch(*words):
        ended = subprocess.run([sys.executable, "-m", "app.main", *words], capture_output=True, text=True)
        return ended.stdout + ended.stderr

    return launch


def test_names_are_resolved_and_nothing_heavy_is_imported(launch):
    assert launch("out=a", "day=2025-03-31", "size=[1,2]", "optim.lr=1").replace("WindowsPath", "PosixPath") == (
        "Train(out=PosixPath('a'), day=datetime.date(2025, 3, 31), size=[1, 2], optim=Optim(lr=1.0), dtype=None, "
        "mask=None, trainer=None, gone=None, broken=None) []\n"
    )


@pytest.mark.slow
def test_a_dtype_imports_its_framework_when_it_is_set(launch):
    pytest.importorskip("torch")
    assert "dtype=torch.bfloat16" in launch("dtype=bfloat16")


def test_a_failed_import_spoils_only_its_field(launch):
    assert launch("gone=1", "broken=1").count("its name is not defined when the program runs") == 2


def test_a_pydantic_model_is_completed(launch, write):
    write(
        "app/main.py",
        """
        from typing import TYPE_CHECKING
        import pydantic, setpoint
        if TYPE_CHECKING:
            from decimal import Decimal
        class Train(pydantic.BaseModel):
            price: "Decimal"
        print(setpoint.cli(Train))
        """,
    )
    assert launch("price=1.10") == "price=Decimal('1.10')\n"
