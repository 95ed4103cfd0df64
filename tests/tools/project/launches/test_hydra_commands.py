import shlex

import pytest

PROGRAM = 'import hydra\n@hydra.main(config_path="conf", config_name="base")\ndef main(cfg): ...\nmain()'


@pytest.fixture(autouse=True)
def tree(write):
    write("t.py", PROGRAM)
    write("conf/base.yaml", "defaults: [{optim: adam}, _self_]\ndata: {batch: 8, fast: true, cache: null}\ntags: [a]")
    write("conf/long.yaml", "defaults: [base, _self_]\ndata: {window: 1}")
    write("conf/optim/adam.yaml", "lr: 1"), write("conf/optim/lion.yaml", "decay: 1")
    write("conf/extra/debug.yaml", "level: 1")


def test_against_hydra(refused, tmp_path):
    hydra = pytest.importorskip("hydra")
    lines = [
        "data.batch=1",
        "data.size=1",
        "+data.size=1 data.size=2",
        "+data.batch=1",
        "++data.batch=1",
        "~data.batch",
    ]
    lines += [
        "~data.size",
        "+data.cache=x",
        "optim=lion optim.decay=0",
        "optim=lion optim.lr=0",
        "optim=lyon",
        "data=x",
    ]
    lines += [
        "+extra=debug extra.level=2",
        "extra=debug",
        "data.fast=Flase",
        "tags=[a,b]",
        "tags=[a",
        "hydra.run.dir=.",
    ]

    def is_refused(line):
        with hydra.initialize_config_dir(str(tmp_path / "conf"), version_base=None):
            try:
                hydra.compose("base", shlex.split(line))
            except hydra.errors.HydraException:
                return True
        return False

    assert refused(*lines) == list(filter(is_refused, lines))


def test_the_root_and_the_flags(write, refused):
    write("other/small.yaml", "depth: 1")
    right = ["-cn long data.window=2", "--config-name=long.yaml", "-cp other -cn small depth=2", "-m data.batch=1,2"]
    right += [
        "--config-dir other -cn small depth=2",
        "--cfg job",
        "-cn $ROOT any=1",
        "-m optim=adam,lion optim.decay=1",
    ]
    wrong = ["data.window=2", "-cp other -cn small data.batch=1", "--config_name long", "--batch 1"]
    assert refused(*right, *wrong) == wrong


def test_open_words(refused):
    wrong = ["data.size=$N", "optim=$OPTIM optim.decya=1", 'optim.decay=1 "$@"']
    assert refused("data.batch=$N", "optim=$OPTIM optim.decay=1", "$MORE optim.decay=1", "$KEY=1", *wrong) == wrong


def test_a_page_may_make_up_an_option(found):
    page = "```sh\npython t.py optim=mine\npython t.py optim=lyon\npython t.py key=value\n```"
    assert found(page, "README.md") == ["3 missing-option"]


@pytest.mark.parametrize(("name", "wrong"), [("'base'", ["steps=x", "size=1"]), ("name()", [])])
def test_a_class_in_the_store(write, refused, name, wrong):
    stored = "from dataclasses import dataclass\nfrom hydra.core.config_store import ConfigStore\n"
    stored += f"@dataclass\nclass C:\n    steps: int = 1\nConfigStore.instance().store(name={name}, node=C)\n"
    write("t.py", stored + PROGRAM), write("conf/base.yaml", "{}")
    assert refused("steps=2", "steps=x", "size=1") == wrong
