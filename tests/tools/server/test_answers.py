"""Hover, definition and references."""

import pytest
from edited_project import FILES, Editing, places

RUN, HYDRA, TOWER = "configs/run.yaml", "lab/conf/config.yaml", "lab/conf/model/tower.yaml"
DEEP, SCRIPT = "vision/configs/deep.py", "scripts/all.sh"
TOKEN = "hf_abcdefghijklmnopqrstuvwxyzABCDEFGH"


def test_hover_on_a_key_gives_its_declaration_and_its_history(editing):
    assert editing.hover(RUN, "ra|te") == (
        "`optimizer.rate`: `float`\n\n"
        "How far each step goes.\n\n"
        "- value `0.125`, from [configs/run.yaml:4]\n"
        "- overrides `0.25`, from [configs/base.yaml:4]\n"
        "- default `0.5`, declared in `Optimizer` at [train.py:12]"
    )


def test_hover_links_to_lines(editing, tmp_path):
    assert f"[configs/base.yaml:4]({tmp_path.as_uri()}/configs/base.yaml#L4)" in editing.at(RUN, "ra|te").hover()


@pytest.mark.parametrize(
    ("name", "marked", "parts"),
    [
        (RUN, "${st|eps}", ["`steps`: `int`", "value `20`, from [configs/base.yaml:2]"]),
        (RUN, "ti|tle", ["value `run-20`", "uses `steps` = `20`"]),
        ("configs/base.yaml", "batch|_size", [r"Samples in \*one\* \<step\>."]),
        ("configs/small.json", '"st|eps"', ["value `2`", "overrides `20`"]),
        ("configs/large.toml", "dec|ay", ["`optimizer.decay`: `float`", "value `0.75`"]),
        (HYDRA, "epo|chs", ["Passes over the data.", "value `3`"]),
        (HYDRA, "dra|ws", ["For each prompt.", "value `5`", "default `3`, declared in `Sampler`"]),
        (TOWER, "de|pth", ["`model.depth`: `int`", "number of layers", "value `6`", "overrides `4`", f"`{HYDRA}`"]),
        (TOWER, "nets.To|wer", ["`Tower`, at [lab/nets.py:4]", "A stack of layers."]),
        ("lab/conf/model/funnel.yaml", "${ep|ochs}", ["value `3`", "model=funnel"]),
        (DEEP, "de|pth", ["`model.depth`: `int`", "value `101`", "overrides `50`", "default `2`"]),
        ("recipes/second.yaml", "seq|uence", ["value `16`", "overrides `8`, from [recipes/first.yaml:2]"]),
        (SCRIPT, "--optimizer.r|ate", ["How far", "value `0.001`, from [scripts/all.sh:2]", "overrides `0.125`"]),
        (SCRIPT, "-|n 7", ["`steps`: `int`", "value `7`", "overrides `20`", "default `10`"]),
        (SCRIPT, "--beam|-size", ["`--beam-size`: `int`\n\nHypotheses to keep\n", "value `8`", "default `4`"]),
        (SCRIPT, "bl|eu", ["`--metric`: `{bleu,rouge}`", "no default"]),
        (SCRIPT, "model.de|pth", ["number of layers", "value `9`", "overrides `6`", "overrides `4`"]),
        ("README.md", "-|b 2", ["Hypotheses to keep", "value `2`"]),
        ("train.py", "--st|eps", ["value `5`, from [train.py:3]"]),
    ],
)
def test_hover(editing, name, marked, parts):
    shown = editing.hover(name, marked)
    assert [part for part in parts if part not in shown] == [], shown


@pytest.mark.parametrize(("name", "marked"), [(SCRIPT, "#!/b|in"), ("README.md", "U|se"), ("lab/nets.py", "de|pth")])
def test_other_text_has_no_hover(editing, name, marked):
    assert editing.hover(name, marked) is None


def test_hover_works_beside_a_mistake(editing):
    editing.session.edit(RUN, "_base_: base.yaml\ntitle: ${nothing}\nsteps: 3\nbatch_size: many\n")
    assert "overrides `20`" in editing.hover(RUN, "st|eps")
    assert "default `a`" in editing.hover(RUN, "ti|tle")


@pytest.mark.parametrize(
    ("name", "text", "marked"),
    [
        (RUN, "_base_: base.yaml\nentry: open-sesame\ntitle: x-${entry}\n", "en|try"),
        (RUN, "_base_: base.yaml\nentry: open-sesame\ntitle: x-${entry}\n", "ti|tle"),
        (RUN, "_base_: base.yaml\nentry: open-sesame\ntitle: x-${entry}\n", "${en|try}"),
        (RUN, "_base_: base.yaml\ntitle: ${oc.env:WANDB_API_KEY}\n", "ti|tle"),
        (HYDRA, "db:\n  password: open-sesame  # or else open-sesame\n", "pass|word"),
        (HYDRA, "db:\n  password: open-sesame\n", "d|b"),
        (HYDRA, "hydra:\n  job:\n    env_set:\n      WANDB_API_KEY: open-sesame\n", "WAN|DB"),
        (DEEP, "login = dict(password='open-sesame')\n", "log|in"),
        (SCRIPT, "python train.py --entry open-sesame\n", "--en|try"),
        (SCRIPT, "python tools/score.py --hub-token open-sesame-123456\n", "--hub|-token"),
        (SCRIPT, "python tools/score.py -t open-sesame-123456\n", "-|t open"),
        (SCRIPT, "python tools/score.py --hub open-sesame-123456\n", "--h|ub"),
        (HYDRA, "password: abc123def  # It was open-sesame.\n", "pass|word"),
        (SCRIPT, "python -m lab.main +db.password=open-sesame\n", "pass|word"),
    ],
)
def test_hover_masks_secrets(editing, monkeypatch, name, text, marked):
    monkeypatch.setenv("WANDB_API_KEY", "open-sesame-123456")
    editing.session.edit(name, text)
    shown = editing.hover(name, marked)
    assert "***" in shown
    assert [secret for secret in ("sesame", "in-the-source", TOKEN) if secret in shown] == []


@pytest.mark.parametrize(
    ("name", "marked", "place"),
    [
        (RUN, "ra|te", "train.py:12"),
        (RUN, "ba|se.yaml", "configs/base.yaml:1"),
        (RUN, "${st|eps}", "configs/base.yaml:2"),
        ("configs/small.json", "bas|e.yaml", "configs/base.yaml:1"),
        ("configs/large.toml", "ru|n.yaml", "configs/run.yaml:1"),
        (HYDRA, "model: to|wer", f"{TOWER}:1"),
        (HYDRA, "- mo|del", f"{TOWER}:1"),
        (HYDRA, "sampler: pl|ain", "lab/main.py:9"),
        (HYDRA, "dra|ws", "lab/main.py:7"),
        (HYDRA, "de|pth", "lab/nets.py:10"),
        (TOWER, "lab.ne|ts", "lab/nets.py:4"),
        ("lab/conf/model/funnel.yaml", "${ep|ochs}", f"{HYDRA}:6"),
        (DEEP, "_base_/to|wer", "vision/configs/_base_/tower.py:1"),
        (DEEP, "de|pth", "lab/nets.py:10"),
        ("vision/configs/_base_/tower.py", "'To|wer", "lab/nets.py:4"),
        ("recipes/second.yaml", "fir|st", "recipes/first.yaml:1"),
        ("recipes/second.yaml", "seq|uence", "recipes/first.yaml:2"),
        (SCRIPT, "tra|in.py", "train.py:1"),
        (SCRIPT, "configs/r|un", f"{RUN}:1"),
        (SCRIPT, "-|n 7", "train.py:24"),
        (SCRIPT, "--beam|-size", "tools/score.py:4"),
        (SCRIPT, "model=to|wer", f"{TOWER}:1"),
        (SCRIPT, "epo|chs", f"{HYDRA}:6"),
    ],
)
def test_definition(editing, name, marked, place):
    assert places(editing.at(name, marked).definition()) == [place]


def test_a_relative_reference_counts_from_its_own_key(editing):
    editing.session.edit(TOWER, FILES[TOWER].replace("0.1", "${.depth}"))
    assert places(editing.at(TOWER, "${.de|pth").definition()) == [f"{HYDRA}:10"]


RATE = ["configs/base.yaml:4", f"{RUN}:4", f"{SCRIPT}:2"]
BEAM = ["README.md:4", f"{SCRIPT}:4"]


@pytest.mark.parametrize(
    ("name", "marked", "found"),
    [
        (RUN, "ra|te", RATE),
        (SCRIPT, "--optimizer.r|ate", RATE),
        ("train.py", "ra|te: float", RATE),
        (SCRIPT, "--beam|-size", BEAM),
        ("tools/score.py", "type=i|nt", BEAM),
        (HYDRA, "epo|chs", [f"{HYDRA}:6", f"{SCRIPT}:5"]),
        (
            RUN,
            "${st|eps}",
            ["configs/base.yaml:2", "configs/large.toml:2", "configs/small.json:3", f"{SCRIPT}:2", "train.py:3"],
        ),
        (TOWER, "dro|pout", [f"{TOWER}:3"]),
        ("lab/nets.py", "dro|pout", [f"{TOWER}:3"]),
    ],
)
def test_references(editing, name, marked, found):
    assert places(editing.at(name, marked).references(with_declaration=False)) == found


def test_references_have_unsaved_text_and_may_start_with_the_declaration(editing):
    editing.session.settle()
    editing.session.edit("configs/large.toml", "steps = 1\n[optimizer]\nrate = 1\n")
    editing.session.edit("configs/base.yaml", "steps: 1\n")
    found = places(editing.at(RUN, "ra|te").references(with_declaration=True))
    assert found == ["train.py:12", "configs/large.toml:3", f"{RUN}:4", f"{SCRIPT}:2"]


def test_a_key_of_the_same_name_in_another_class_is_no_reference(editing):
    editing.session.edit("lab/conf/model/funnel.yaml", "_target_: lab.nets.Funnel\ndepth: 1\n")
    assert "lab/conf/model/funnel.yaml:2" not in places(editing.at(TOWER, "de|pth").references(with_declaration=False))


@pytest.mark.parametrize(
    ("argument", "words", "value"),
    [
        ('"--tag", action="append"', "--t|ag a --tag b", "value `[a, b]`"),
        ('"-v", action="count"', "-|v -v", "value `2`"),
        ('"--no-cuda", dest="cuda", action="store_false"', "--no|-cuda", "value `false`"),
        ('"--no-cuda", action="store_true"', "--no|-cuda", "value `true`"),
        ('"--amp", action=argparse.BooleanOptionalAction', "--no|-amp", "value `false`"),
        ('"--out"', '--o|ut "$HOME/x"', 'value `"$HOME/x"`'),
        ('"--opts", nargs="+"', "--op|ts a 1 db.password open-sesame", 'value `[a, 1, db.password, "***"]`'),
        ('"--mode", action=Mine', "--mo|de a", None),
    ],
)
def test_hover_follows_an_arguments_action(editing, argument, words, value):
    editing.session.edit(
        "tools/score.py", f"import argparse\np = argparse.ArgumentParser()\np.add_argument({argument})\np.parse_args()"
    )
    editing.session.edit(SCRIPT, f"python tools/score.py {words}".replace("|", ""))
    rows = [row[2:].partition(", from")[0] for row in editing.hover(SCRIPT, words).split("\n") if ", from" in row]
    assert rows == ([value] if value else [])


@pytest.mark.parametrize("command", ["train.py configs/run.yaml --st|eps $N", "-m lab.main epo|chs=$N"])
def test_a_value_that_only_a_run_knows_is_shown_as_written(editing, command):
    editing.session.edit(SCRIPT, f"python {command}".replace("|", ""))
    assert '- value `"$N"`, from [scripts/all.sh:1]\n- overrides' in editing.hover(SCRIPT, command)


def test_a_program_behind_a_variable_has_a_definition(editing):
    editing.session.edit(SCRIPT, "python $ROOT/tools/score.py --quiet")
    assert places(editing.at(SCRIPT, "sco|re").definition()) == ["tools/score.py:1"]


def test_flags_of_one_loop_are_different_settings(editing):
    loop = "for n in ('actor', 'critic'):\n    p.add_argument(f'--{n}.lr')\n"
    editing.session.edit("tools/score.py", f"import argparse\np = argparse.ArgumentParser()\n{loop}p.parse_args()")
    editing.session.edit(SCRIPT, "python tools/score.py --actor.lr 1 \\\n  --critic.lr 2")
    assert places(editing.at(SCRIPT, "--cri|tic").references(with_declaration=False)) == [f"{SCRIPT}:2"]


def test_yacs_keys(write):
    defaults = "_C = CN()\n_C.SOLVER = CN()\n# The first rate.\n_C.SOLVER.BASE_LR = 0.1\n_C.SOLVER.STEPS = 1\n"
    write("defaults.py", f"from yacs.config import CfgNode as CN\n{defaults}")
    write("configs/a.yaml", "SOLVER:\n  BASE_LR: 0.5\n")
    write("run.sh", "python run.py --cfg configs/a.yaml SOLVER.BASE_LR 0.25\n")
    editing = Editing()
    shown = editing.hover("run.sh", "BASE|_LR")
    assert all(part in shown for part in ("The first rate.", "value `0.25`", "overrides `0.5`", "default `0.1`"))
    found = editing.at("defaults.py", "BASE|_LR").references(with_declaration=False)
    assert places(found) == ["configs/a.yaml:2", "run.sh:1"]


@pytest.mark.parametrize("reference", ["${data.names[300]}", "${oc.select:data.names.300,none}", "${data.${part}.300}"])
def test_hover_on_a_reference_to_the_far_end_of_a_long_list(editing, reference):
    names = ", ".join(f"n{index}" for index in range(500))
    editing.session.edit(HYDRA, f"data:\n  names: [{names}]\npart: names\nfar: {reference}\n")
    assert "value `n300`" in editing.hover(HYDRA, "fa|r")


def test_hover_beside_a_long_list(editing):
    editing.session.edit(HYDRA, "names: [" + "a, " * 5000 + "]\nepochs: 1\n")
    assert "value `[a, a, a," in editing.hover(HYDRA, "na|mes")
