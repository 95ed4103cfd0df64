"""Without a declaration, a slip shows beside the other configs and the source."""

import pytest

from setpoint.tools.project.declared.words import is_near, is_slip, slips_among


@pytest.fixture(autouse=True)
def project(write):
    write("pyproject.toml")
    write(
        "train.py", "if cfg['solver']['method'] in ('nesterov', 'plain'):\n    print(cfg['gradient_clip'], cfg['seed'])"
    )
    for name, method in ("a", "nesterov"), ("b", "plain"):
        write(f"configs/{name}.yaml", f"seed: 1\nrun: trial_{name}\nsolver: {{weight_decay: 1, method: {method}}}")


@pytest.mark.parametrize("words", [["."], ["configs/c.yaml"]])
@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("solver: {weight_decya: 1}", "unknown-key"),
        ("solver: {WeightDecay: 1}", "unknown-key"),
        ("{seed: 1, gradient_clp: 1}", "unknown-key"),
        ("solver: {method: nestrov}", "doubtful-value"),
        ("solver: {weight_decay: 1, weight_decays: 2}", None),
        ("other: {weight_decya: 1}", None),
        ("solver: {momentum: 1}", None),
        ("run: trial_aa", None),
    ],
)
def test_a_slip(write, check, words, text, code):
    write("configs/c.yaml", text)
    assert check(*words) == ([f"configs/c.yaml:1 {code}"] if code else [])


@pytest.mark.parametrize("elsewhere", ["more.py", "run.sh", "configs/d.yaml", "tests/data.json"])
def test_a_key_that_anything_else_has_is_no_slip(write, check, elsewhere):
    write("configs/c.yaml", "solver: {weight_decya: 1}")
    write(elsewhere, '{"weight_decya": 1}')
    assert check() == []


def test_a_slip_of_a_key_that_the_base_sets(write, check):
    write("configs/c.yaml", "_base_: a.yaml\nsolver: {weight_decya: 1}")
    assert check() == ["configs/c.yaml:2 unknown-key"]


def test_the_report(write, run):
    write("configs/c.yaml", "solver: {weight_decya: 1}")
    done = run("check", ".")
    assert done.returncode == 0
    assert done.stdout == (
        "warning[unknown-key]: no source and no other config has the key `weight_decya`\n"
        " --> configs/c.yaml:1:10\n"
        "1 | solver: {weight_decya: 1}\n"
        "  |          ^^^^^^^^^^^^\n"
        "help: did you mean `weight_decay`?\n\n"
    )


def test_a_misspelt_credential_is_not_quoted(write, run):
    write("configs/a.yaml", "password: a"), write("configs/b.yaml", "password: b")
    write("configs/c.yaml", "pasword: open-sesame")
    said = run("check", ".").stdout
    assert "`pasword`" in said
    assert "sesame" not in said


@pytest.mark.parametrize(
    "pair",
    ["BASE_RL BASE_LR", "sdss sds", "dataset_nme dataset_name", "droppath drop_path", "atches batches", "epoch epochs"],
)
def test_slips(pair):
    new, known = pair.split()
    assert is_slip(new, known)
    assert is_slip(known, new)
    assert known in slips_among(new, {known, "other"})


@pytest.mark.parametrize(
    "pair", ["top1 top5", "q_proj k_proj", "giou iou", "relu gelu", "min_lr max_lr", "conv conv2", "a a"]
)
def test_families_of_names(pair):
    assert not is_near(*pair.split())
