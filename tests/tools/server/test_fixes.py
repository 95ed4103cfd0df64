import pytest
from edited_project import FILES

RUN, HYDRA, SCRIPT = "configs/run.yaml", "lab/conf/config.yaml", "scripts/all.sh"


@pytest.mark.parametrize(
    ("name", "right", "wrong", "marked"),
    [
        (RUN, "title:", "titel:", "titel"),
        (RUN, "  rate:", "  rtae:", "rtae"),
        (RUN, "base.yaml", "bsae.yaml", "bsae.yaml"),
        (RUN, "${steps}", "${stpes}", "${stpes}"),
        ("configs/small.json", '"steps"', '"stpes"', '"stpes"'),
        ("configs/small.json", '"decay"', '"shrink"', '"shrink"'),
        ("configs/large.toml", "decay =", "deacy =", "deacy"),
        ("configs/large.toml", "decay =", "shrink =", "shrink"),
        (HYDRA, "model: tower", "model: towre", "model"),
        (HYDRA, "- model:", "- modle:", "modle"),
        (HYDRA, "draws:", "drwas:", "drwas"),
        ("lab/conf/model/tower.yaml", "nets.Tower", "nets.Towre", "lab.nets.Towre"),
        ("lab/conf/model/tower.yaml", "dropout", "dropuot", "dropuot"),
        ("recipes/second.yaml", "policy.label", "policy.lable", "${policy.lable}"),
        ("recipes/second.yaml", "sequence_length", "sequence_lenght", "sequence_lenght"),
        ("vision/configs/deep.py", "depth=", "detph=", "detph"),
        ("vision/configs/deep.py", "_base_/tower", "_base_/towre", "'_base_/towre.py'"),
        ("vision/configs/_base_/tower.py", "'Tower'", "'Towre'", "'Towre'"),
        (SCRIPT, "--beam-size", "--beam-sise", "--beam-sise"),
        (SCRIPT, "bleu", "blue", "blue"),
        (SCRIPT, "optimizer.rate", "optimizer.rtae", "--optimizer.rtae"),
        (SCRIPT, "model.depth", "model.detph", "model.detph"),
        (SCRIPT, "model=tower", "model=towre", "model"),
        ("README.md", "--metric", "--metrik", "--metrik"),
    ],
)
def test_the_first_fix_undoes_a_slip(editing, name, right, wrong, marked):
    editing.session.edit(name, FILES[name].replace(right, wrong))
    assert [text for _, text in editing.marks(name)] == [marked]
    assert editing.fixed(name)[0] == FILES[name]


@pytest.mark.parametrize(
    ("text", "fixed"),
    [
        ('steps: 1\nprecision: "bf61"  # bf61\n', 'steps: 1\nprecision: "bf16"  # bf61\n'),
        ("steps: 1\nshuffle: no\nrate: 1\n", "steps: 1\nshuffle: no\noptimizer:\n  rate: 1\n"),
        ("optimizer:\n  rate: 1\n  # High.\n  ceiling: 5\n", "optimizer:\n  rate: 1\n# High.\nlimit: 5\n"),
        ("steps: 1\r\nwarmupp: 5\r\noptimizer:\r\n  rate: 1", "steps: 1\r\noptimizer:\r\n  rate: 1\r\n  warmup: 5"),
        (
            "steps: 1\ntitle: ${rate}\noptimizer: {rate: 1}\n",
            "steps: 1\ntitle: ${optimizer.rate}\noptimizer: {rate: 1}\n",
        ),
    ],
)
def test_a_fix_keeps_quotes_comments_and_line_ends_and_may_move_a_key(editing, text, fixed):
    editing.session.edit(RUN, text)
    assert editing.fixed(RUN) == [fixed]
    editing.session.edit(RUN, fixed)
    assert editing.marks(RUN) == []


def test_a_finding_with_no_near_miss_has_no_fix(editing):
    editing.session.edit(RUN, "_base_: base.yaml\nsteps: many\n")
    assert (editing.marks(RUN), editing.fixed(RUN)) == ([("invalid-value", "many")], [])


@pytest.mark.parametrize(
    ("name", "text", "fixed"),
    [
        (SCRIPT, "python train.py --no-shufle\n", "python train.py --no-shuffle\n"),
        (RUN, "_base_: base.yaml\ntitle: a\n  ${stpes} b\n", "_base_: base.yaml\ntitle: a\n  ${steps} b\n"),
        (RUN, "_base_: base.yaml\nbatch size: 1\n", "_base_: base.yaml\nbatch_size: 1\n"),
        (RUN, "_base_: base.yaml\nprecision: 'bf 16'\n", "_base_: base.yaml\nprecision: 'bf16'\n"),
        ("vision/configs/deep.py", "_base_ = []\nsize = 1\na = siez\n", "_base_ = []\nsize = 1\na = size\n"),
        (RUN, "_base_: base.yaml\noptimizer.rat: 1\n", None),
        (RUN, "_base_: base.yaml\nstpes: 1\nsteps: 2\n", None),
        (SCRIPT, "K=beam\npython tools/score.py --${K}-sise 1\n", None),
        ("vision/configs/deep.py", "model = dict(type='Tower', dpeth=(\n    101))\n", None),
        ("vision/configs/deep.py", "tower = 'Towre'\nmodel = dict(type=tower)\n", None),
    ],
)
def test_a_fix_is_right_or_is_not_offered(editing, name, text, fixed):
    editing.session.edit(name, text)
    assert editing.marks(name)
    assert editing.fixed(name) == ([fixed] if fixed else [])


def test_a_file_with_a_space_in_its_name(editing, write):
    write("configs/bäse 1.yaml", "steps: 1\n")
    editing.session.edit(RUN, "_base_: bäse 2.yaml\n")
    assert editing.fixed(RUN) == ["_base_: bäse 1.yaml\n"]
    assert editing.typing(RUN, "_base_: bäse |1.yaml\n").definition()[0].source.name == "configs/bäse 1.yaml"
    assert editing.typing(RUN, "_base_: bäse |").completion()[0] == "bäse "
    assert editing.offers(SCRIPT, "python train.py configs/|")["configs/bäse 1.yaml"].text == "'configs/bäse 1.yaml'"
