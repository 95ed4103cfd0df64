"""A small project with every kind of file that the server reads, and a session on it without the protocol."""

import re
import textwrap
from pathlib import Path

from setpoint.tools.server.answers import Question
from setpoint.tools.server.fixes import fixes_for
from setpoint.tools.server.session import ProjectSession
from setpoint.tools.server.texts import FileText

FILES = {
    "train.py": '''
        """Trains.

            python train.py configs/run.yaml --steps 5
        """
        from dataclasses import dataclass, field
        from pathlib import Path
        from typing import Annotated, Literal
        import setpoint

        @dataclass
        class Optimizer:
            rate: float = 0.5  # How far each step goes.
            decay: Annotated[float, setpoint.Renamed("shrink")] = 0.0
            warmup: Annotated[int, setpoint.Renamed("slope")] = 0

        @dataclass
        class Train:
            """A run.

            Attributes:
                batch_size: Samples in *one* <step>.
            """
            batch_size: int = 8
            steps: Annotated[int, setpoint.Alias("-n")] = 10
            precision: Literal["fp32", "bf16"] = "fp32"
            shuffle: bool = False
            title: str = "a"
            data: Path = Path("data")
            entry: Annotated[str, setpoint.Secret] = "in-the-source"
            optimizer: Optimizer = field(default_factory=Optimizer)
            limit: Annotated[int, setpoint.Renamed("optimizer.ceiling")] = 0

        setpoint.cli(Train)
    ''',
    "configs/base.yaml": "batch_size: 4\nsteps: 20\noptimizer:\n  rate: 0.25\n",
    "configs/run.yaml": "_base_: base.yaml\ntitle: run-${steps}\noptimizer:\n  rate: 0.125\n",
    "configs/small.json": '{\n  "_base_": "base.yaml",\n  "steps": 2,\n  "optimizer": {"decay": 0.5}\n}\n',
    "configs/large.toml": '_base_ = "run.yaml"\nsteps = 200\n\n[optimizer]\ndecay = 0.75\n',
    "tools/score.py": """
        import argparse

        parser = argparse.ArgumentParser()
        parser.add_argument(
            "-b", "--beam-size", type=int, default=4, help="Hypotheses to keep (default: %(default)s)"
        )
        parser.add_argument("--metric", choices=["bleu", "rouge"], required=True)
        parser.add_argument("-t", "--hub-token", default="hf_abcdefghijklmnopqrstuvwxyzABCDEFGH")
        parser.add_argument("--quiet", action="store_true")
        parser.parse_args()
    """,
    "lab/__init__.py": "",
    "lab/nets.py": '''
        MODELS = Registry()

        @MODELS.register_module()
        class Tower:
            """A stack of layers.

            Args:
                depth: The number of layers.
            """
            def __init__(self, depth: int = 2, dropout: float = 0.0): ...

        @MODELS.register_module()
        class Funnel:
            def __init__(self, width: int, depth: int = 1): ...
    ''',
    "lab/main.py": """
        from dataclasses import dataclass
        import hydra
        from hydra.core.config_store import ConfigStore

        @dataclass
        class Sampler:
            draws: int = 3  # For each prompt.

        ConfigStore.instance().store(group="sampler", name="plain", node=Sampler)

        @hydra.main(config_path="conf", config_name="config")
        def main(cfg): ...

        main()
    """,
    "lab/conf/config.yaml": """
        defaults:
          - model: tower
          - sampler: plain
          - _self_
        # Passes over the data.
        epochs: 3
        sampler:
          draws: 5
        model:
          depth: 6
    """,
    "lab/conf/model/tower.yaml": "_target_: lab.nets.Tower\ndepth: 4\ndropout: 0.1\n",
    "lab/conf/model/funnel.yaml": "_target_: lab.nets.Funnel\nwidth: ${epochs}\n",
    "plain/run.py": "import hydra\n@hydra.main(config_path='conf', config_name='run')\ndef main(cfg): ...\nmain()\n",
    "plain/conf/run.yaml": "defaults:\n  - part: first\nrounds: 1\n",
    "plain/conf/part/first.yaml": "weight: 1\n",
    "plain/go.sh": "python plain/run.py rounds=2\npython plain/run.py part=$PART part.weight=2\n",
    "vision/configs/_base_/tower.py": "model = dict(type='Tower', depth=50)\nschedule = dict(interval=10)\n",
    "vision/configs/deep.py": "_base_ = ['_base_/tower.py']\nmodel = dict(\n    depth=101,\n)\n",
    "vision/configs/often.py": "_base_ = 'deep.py'\nschedule = dict(interval=1)\n",
    "recipes/first.yaml": "policy:\n  sequence_length: 8\n  label: one\nseed: 1\n",
    "recipes/third.yaml": "defaults: first.yaml\npolicy:\n  sequence_length: 32\n",
    "vision/configs/rarely.py": "_base_ = 'deep.py'\nschedule = dict(interval=99)\n",
    "recipes/second.yaml": "defaults: first.yaml\npolicy:\n  sequence_length: 16\nout: ${policy.label}\n",
    "scripts/all.sh": """
        #!/bin/bash
        python train.py configs/run.yaml --optimizer.rate=1e-3 -n 7
        python tools/score.py --metric bleu \\
            --beam-size 8
        python -m lab.main model=tower model.depth=9 epochs=1
    """,
    "README.md": "# Use\n\n```sh\npython tools/score.py --metric rouge -b 2\n```\n",
    "pyproject.toml": '[project]\nname = "lab"\n',
}
FILES = {name: textwrap.dedent(text).lstrip("\n") for name, text in FILES.items()}


def write_files(folder, files=FILES):
    for name, text in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())


class Editing:
    """In the working folder. A `|` in a text stands for the cursor."""

    def __init__(self):
        self.session = ProjectSession()

    def at(self, name, marked):
        """`marked` is a part of the file's text."""
        text = FileText(self.session.text(name))
        offset = text.chars.index(marked.replace("|", "")) + marked.index("|")
        return Question(self.session, name, text, text.point(offset))

    def typing(self, name, marked):
        self.session.edit(name, marked.replace("|", ""))
        return self.at(name, marked)

    def hover(self, name, marked):
        """Without the addresses of its links."""
        text = self.at(name, marked).hover()
        return text and re.sub(r"\(file://[^)]*\)", "", text)

    def offers(self, name, marked):
        return {offer.label: offer for offer in self.typing(name, marked).completion()[1]}

    def marks(self, name):
        """Each code with the text that it marks."""
        return [(found.code, self._chars(name, stretch)) for found, stretch in self._findings(name)]

    def fixed(self, name):
        """The text after each quick fix."""
        text = FileText(self.session.text(name))
        package = Question(self.session, name, text, text.point(0)).package()
        fixes = (fix for found, _ in self._findings(name) for fix in fixes_for(found, name, text, package))
        return [text.replaced(fix.stretch, fix.new) for fix in fixes]

    def _findings(self, name):
        self.session.settle()
        text = FileText(self.session.text(name))
        return [(found, text.stretch_of(found)) for found in self.session.first_look(name)]

    def _chars(self, name, stretch):
        text = FileText(self.session.text(name))
        return text.chars[text.offset(stretch.start) : text.offset(stretch.end)]


def places(spans):
    return [f"{Path(at.source.name).resolve().relative_to(Path.cwd())}:{at.line}" for at in spans]
