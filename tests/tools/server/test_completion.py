import pytest

RUN, HYDRA, TOWER = "configs/run.yaml", "lab/conf/config.yaml", "lab/conf/model/tower.yaml"
JSON, TOML, DEEP, SCRIPT = "configs/small.json", "configs/large.toml", "vision/configs/deep.py", "scripts/all.sh"
TOP = "batch_size steps precision shuffle title data entry optimizer limit"
OPTIMIZER, PRECISIONS, BASE = "rate decay warmup", "fp32 bf16", "_base_ = '_base_/tower.py'\n"
FLAGS = "-h --help -b --beam-size --metric -t --hub-token --quiet"


@pytest.mark.parametrize(
    ("name", "text", "labels"),
    [
        (RUN, "_base_: base.yaml\nbat|\nsteps: 1\n", TOP.replace("steps ", "")),
        (RUN, "_base_: base.yaml\r\noptimizer:\r\n  de|\r\n  rate: 1\r\n", "decay warmup"),
        (RUN, "_base_: base.yaml\noptimizer:\n  |", OPTIMIZER),
        (RUN, "_base_: base.yaml\noptimizer: {|", OPTIMIZER),
        (RUN, "_base_: base.yaml\nprecision: |\n", PRECISIONS),
        (RUN, '_base_: base.yaml\nprecision: "b|\n', PRECISIONS),
        (RUN, "_base_: base.yaml\nshuffle: |\n", "true false"),
        (RUN, "_base_: base.yaml\ntitle: a-${optimizer.|\n", "optimizer.rate optimizer.decay optimizer.warmup"),
        (RUN, "_base_: |\n", "base.yaml small.json large.toml"),
        (RUN, "_base_:\n  - ../recipes/|\n", "../recipes/first.yaml ../recipes/second.yaml ../recipes/third.yaml"),
        (RUN, "_base_: base.yaml\ndata: tools/|\n", "tools/score.py"),
        (RUN, "_base_: base.yaml\n# st|\n", ""),
        ("configs/new.yaml", "|", TOP),
        (JSON, '{\n  "_base_": "base.yaml",\n  "optimizer": {\n    "|\n  }\n}', OPTIMIZER),
        (JSON, '{"_base_": "base.yaml", "precision": "|"}', PRECISIONS),
        (TOML, '_base_ = "base.yaml"\n[optimizer]\nde|\n', OPTIMIZER),
        (TOML, '_base_ = "base.yaml"\nprecision = |\n', PRECISIONS),
        (HYDRA, "defaults:\n  - model: |\n", "funnel tower"),
        (HYDRA, "defaults:\n  - override sampler: p|\n", "plain"),
        (HYDRA, "defaults:\n  - |\n", "model sampler _self_"),
        (HYDRA, "defaults:\n  - sampler: plain\nsampler:\n  d|\n", "draws"),
        (TOWER, "_target_: lab.nets.Funnel\nw|\n", "width depth"),
        (TOWER, "_target_: lab.nets.|\n", "lab.nets.MODELS lab.nets.Tower lab.nets.Funnel"),
        (TOWER, "_target_: lab.nets.Tower\ndepth: ${sampler.|}\n", "sampler.draws"),
        (DEEP, BASE + "model = dict(\n    dr|\n)\n", "depth dropout type"),
        (DEEP, BASE + "model = dict(type='Funnel', |)\n", "width depth"),
        (DEEP, BASE + "model = dict(type='|')\n", "Tower Funnel"),
        (DEEP, "_base_ = ['_base_/|']\n", "_base_/tower.py"),
        ("recipes/second.yaml", "defaults: first.yaml\npolicy:\n  s|\n", "sequence_length label"),
        ("recipes/second.yaml", "defaults: f|.yaml\n", "first.yaml third.yaml"),
        (SCRIPT, "python tools/score.py --|\n", FLAGS),
        (SCRIPT, "python tools/score.py \\\n  --quiet \\\n  |\n", FLAGS),
        (SCRIPT, 'ARGS=(\n  --b|\n)\npython tools/score.py "${ARGS[@]}"\n', FLAGS),
        (SCRIPT, "python tools/score.py --metric |\n", "bleu rouge"),
        (SCRIPT, 'python tools/score.py --metric "r|\n', "bleu rouge"),
        (SCRIPT, "python train.py --precision=|\n", PRECISIONS),
        (SCRIPT, "python train.py recipes/|\n", "recipes/first.yaml recipes/second.yaml recipes/third.yaml"),
        (SCRIPT, "python -m lab.main model=|\n", "funnel tower"),
        (SCRIPT, "python -m lab.main model=funnel model.w|\n", "model.width model.depth model._target_"),
        (SCRIPT, "echo --|\n", ""),
        ("README.md", "```sh\npython tools/score.py --m|\n```\n", FLAGS),
    ],
)
def test_offers(editing, name, text, labels):
    editing.session.settle()
    assert sorted(editing.offers(name, text)) == sorted(labels.split())


def test_a_flag_of_a_schema_comes_with_its_type_and_description(editing):
    offer = editing.offers(SCRIPT, "python train.py --opt|\n")["--optimizer.rate"]
    assert (offer.detail, offer.description) == ("float", "How far each step goes.")


@pytest.mark.parametrize(
    ("name", "text", "label", "put_in"),
    [
        (RUN, "_base_: base.yaml\nst|\n", "steps", "steps: "),
        (RUN, "_base_: base.yaml\nst|: 1\n", "steps", "steps"),
        (JSON, '{"_base_": "base.yaml", |}', "steps", '"steps": '),
        (TOML, '_base_ = "base.yaml"\nprecision = |\n', "bf16", '"bf16"'),
        (DEEP, BASE + "model = dict(dr|)\n", "dropout", "dropout="),
    ],
)
def test_an_offer_is_spelt_for_its_format(editing, name, text, label, put_in):
    offer = editing.offers(name, text)[label]
    assert (offer.text or offer.label) == put_in


def test_completion_leaves_the_text_as_it_was(editing):
    editing.offers(RUN, "_base_: base.yaml\nbat|\nsteps: 1\n")
    assert [code for code, _ in editing.marks(RUN)] == ["syntax"]
