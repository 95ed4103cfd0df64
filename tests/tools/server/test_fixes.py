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
