"""Finds the fastest batch size for each width of a model on this machine's device, and then uses it.

It needs torch. In a copy of this folder:

    echo 'entries: []' > batches.yaml
    setpoint sweep tune_batch.py:embed --grid width=64,512 --grid loader.batch_size=1,32,1024 --out runs/batch
    setpoint tuned add batches.yaml runs/batch --metric per_second --maximize --when width --section loader
    python tune_batch.py --width=512 --explain loader.batch_size
"""

import time
from dataclasses import dataclass, field
from typing import Annotated

import setpoint


@dataclass
class Loader:
    batch_size: int = 8  # Samples in one pass.


@dataclass
class Embed:
    width: int = 64  # Of the model's layers.
    samples: int = 4096  # How many to embed.
    loader: Annotated[Loader, setpoint.Tuned("batches.yaml", width="${width}")] = field(default_factory=Loader)


def embed(cfg: Embed):
    """A batch that does not fit in memory raises an error, so its run fails and is passed over."""
    import torch

    device = "cuda" if torch.cuda.is_available() else "cpu"
    layers = torch.nn.Linear(cfg.width, 4 * cfg.width), torch.nn.GELU(), torch.nn.Linear(4 * cfg.width, cfg.width)
    model = torch.nn.Sequential(*layers).to(device)
    batches = torch.randn(cfg.samples, cfg.width, device=device).split(cfg.loader.batch_size)
    with torch.inference_mode():
        model(batches[0]).cpu()  # the first pass loads the kernels
        start = time.perf_counter()
        for batch in batches:
            model(batch).cpu()  # the copy waits for the device
    per_second = cfg.samples / (time.perf_counter() - start)
    print(f"batches of {cfg.loader.batch_size}: {per_second:,.0f} samples a second")
    return {"per_second": per_second}


if __name__ == "__main__":
    setpoint.cli(embed)
