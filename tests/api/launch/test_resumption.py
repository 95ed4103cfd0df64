"""A resumed run has the values that the run had, or is refused."""

import json
import shutil
from pathlib import Path

import pytest
from launching import python, runs, slurm_job, snapshot

TYPED = """
import json, os, uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated
import setpoint

def relu(): ...
def gelu(): ...

class Odd: ...

@dataclass
class Train:
    lr: float = 0.1
    tags: list[str] = field(default_factory=list)
    tracker: str = field(default_factory=lambda: uuid.uuid4().hex)
    activation: Callable = relu
    kind: type = Odd
    data: str = "small"
    checkpoint: Path | None = None
    login: Annotated[str, setpoint.Secret] = ""
    hub_token: str = ""
    extra: dict = field(default_factory=dict)
    device: str = f"cuda:{os.environ.get('SLURM_PROCID', 0)}"
    master_addr: str = os.environ.get("MASTER_ADDR", "")

presets = {"odd": {"extra": {"object": Odd()}}, "fast": {"lr": 1.0}}
presets["whole"] = Train(lr=2.0, activation=lambda: 1, login="open-sesame", extra={"object": Odd(), "old": 1})
cfg = setpoint.cli(Train, run_dir="runs", presets=presets, resolvers={"fresh": lambda: uuid.uuid4().hex})
print(json.dumps(vars(cfg), default=lambda value: getattr(value, "__name__", type(value).__name__)))
"""
LAZY = """
import json, logging, multiprocessing, uuid
from omegaconf import OmegaConf
import setpoint

def show(cfg):
    print(json.dumps(OmegaConf.to_container(cfg, resolve=True)), flush=True)

@setpoint.hydra_main(version_base="1.3", config_path="conf", config_name="config")
def main(cfg):
    if cfg.get("spawns"):
        worker = multiprocessing.get_context("spawn").Process(target=show, args=(cfg,))
        worker.start(), worker.join()
    else:
        show(cfg)
        logging.getLogger("own").debug(OmegaConf.to_yaml(cfg, resolve=True))

if __name__ == "__main__":
    OmegaConf.register_new_resolver("fresh", lambda *_: uuid.uuid4().int % 10**9, use_cache=True)
    main()
"""
TOKEN = "hf_madeUp0123456789abcdefXYZ"


@pytest.fixture
def launch(write):
    write("train.py", TYPED)
    return lambda *words, **options: json.loads(python("train.py", *words, **options).stdout)


@pytest.fixture
def lazy(write):
    pytest.importorskip("omegaconf")
    write("app.py", LAZY)
    return lambda *words, **options: json.loads(python("app.py", *words, **options).stdout.partition("\n")[0])


def edit(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new))


def test_changed_defaults_and_generated_values(launch):
    first = launch()
    edit("train.py", "= relu", "= gelu"), edit("train.py", "type = Odd", "type = int"), edit("train.py", "0.1", "0.7")
    assert [launch("--resume-run", runs()[0]) for _ in range(2)] == [first] * 2
    assert launch("--resume-run", runs()[0], "activation=train.gelu")["activation"] == "gelu"


def test_a_file_that_is_given_again_gets_the_answers_that_it_got(launch, write):
    write("run.yaml", "data: ${oc.env:DATA,none}/${oc.env:LATER,unset}/${fresh:}/${lr}")
    first = launch("run.yaml", DATA="large")
    assert launch("run.yaml", "--resume-run", runs()[0], DATA="other", LATER="set") == first
    assert launch("run.yaml", "lr=5", "--resume-run", runs()[0])["data"] == first["data"].replace("/0.1", "/5.0")


@pytest.mark.parametrize(
    ("again", "tags"),
    [
        ("tags+=c ~tags.0 base.yaml", ["b", "c"]),
        ("tags+=c ~tags.0", ["b", "c"]),
        ("tags+=c tags+=d", ["b", "c", "d"]),
        ("tags=x tags+=c", ["x", "c"]),
    ],
)
def test_a_word_that_changes_a_list_counts_once(launch, write, again, tags):
    write("base.yaml", "tags: [a, b]")
    assert launch("tags+=c", "~tags.0", "base.yaml")["tags"] == ["b", "c"]
    assert launch(*again.split(), "--resume-run", runs()[0])["tags"] == tags


def test_a_requeued_job_is_blind_to_edits_but_gets_its_secrets(launch, write):
    write("run.yaml", f"lr: 2\nhub_token: {TOKEN}")
    words = "run.yaml", "odd", "tags+=a", "login=open-sesame"
    first = launch(*words, **slurm_job())
    write("run.yaml", f"lr: 3\nhub_token: {TOKEN}\nextra: {{more: 1}}\nmisspelt: 1")
    assert [launch(*words, **slurm_job(requeues)) for requeues in (1, 2)] == [first] * 2
    assert len(runs()) == 1 and not any(b"sesame" in data or b"madeUp" in data for data in snapshot().values())


def test_what_belongs_to_a_rank_or_its_place_is_not_taken_from_the_first_attempt(launch, write):
    write("run.yaml", "data: shard${oc.env:SLURM_PROCID}\ntags: ['${data}']")
    for requeues, order in enumerate([(0, 1, 2), (2, 1, 0), (0, 2, 1)]):
        for rank in order:
            got = launch("run.yaml", **slurm_job(requeues, rank, 3), MASTER_ADDR=f"node{requeues}")
            assert (got["device"], got["tags"]) == (f"cuda:{rank}", [f"shard{rank}"])
            assert got["master_addr"] == f"node{requeues}"


@pytest.mark.parametrize(
    ("word", "refusal"),
    [
        ("login=open-sesame", "error[missing-value]: `login` needs a credential"),
        (f"hub_token={TOKEN}", "error[missing-value]: `hub_token` needs a credential"),
        ("odd", "error[missing-value]: `extra.object` could not be saved: no text gives the object `Odd`\n"),
    ],
)
def test_what_could_not_be_stored_must_be_given_again(launch, word, refusal):
    first, before = launch(word), snapshot()
    assert refusal in python("train.py", "--resume-run", runs()[0], status=2).stderr
    assert snapshot() == before
    assert launch(word, "--resume-run", runs()[0]) == first


def test_a_preset_that_is_given_again_only_fills_what_is_left_out(launch):
    first = launch("whole", "lr=5", "~extra.old")
    assert (first["lr"], first["login"], first["extra"]) == (5, "open-sesame", {"object": "Odd"})
    assert launch("whole", "--resume-run", runs()[0]) == first
    assert launch("whole", "--resume-run", runs()[0], "data=large") == first | {"data": "large"}


def test_a_preset_lies_on_top_if_it_is_new_or_follows_a_file(launch, write):
    write("base.yaml", "lr: 3")
    launch("--data", "fast", "lr=5")
    assert launch("fast", "--resume-run", runs()[0])["lr"] == 1
    assert launch("base.yaml", "fast", "--resume-run", runs()[0])["lr"] == 1


@pytest.mark.parametrize("word", ["checkpoint=not/yet.pt", "data=sets"])
def test_relative_paths_keep_their_meaning(write, tmp_path, word):
    write("project/train.py", TYPED), write("project/sets/a")
    python("train.py", word, cwd="project")
    [folder] = runs("project/runs")
    key = word.partition("=")[0]
    assert python("project/train.py", "--resume-run", folder, status=2).stderr == (
        f"error[cannot-resume]: the run has `{key}` relative to `{tmp_path}/project`, which is not the working folder\n"
        "help: resume it from there, or give absolute paths\n"
    )
    shutil.copytree("project", "moved")
    python("train.py", "--resume-run", folder.relative_to("project"), cwd="moved")
    python("project/train.py", "--resume-run", folder, f"{key}={tmp_path}/project/sets")


def test_origins_outlast_every_resume(launch, write):
    write("tuned.yaml", "lr: 0.3\ntags: ['a  # b']")
    launch("tuned.yaml")
    first = (config := runs()[0] / "config.yaml").read_text()
    launch("--resume-run", runs()[0]), launch("--resume-run", runs()[0])
    assert config.read_text() == first
    assert "first set by tuned.yaml:1:5" in python("train.py", "--resume-run", runs()[0], "--explain=lr").stdout


def test_a_dict_config_keeps_its_variables_its_time_and_what_it_drew(lazy, write):
    write(
        "conf/config.yaml",
        """
        lr: 1
        data: ${oc.env:DATA,small}
        unset: ${oc.env:LATER,${lr}}
        out: [{at: 'saved/${now:%S.%f}/${hydra:job.override_dirname}'}]
        nested: ${oc.select:absent,'x${now:%f}'}
        seed: ${fresh:}
        other: ${fresh:${data}}
        rank: ${oc.env:LOCAL_RANK,0}
        """,
    )
    first = lazy("lr=2", DATA="large")
    for _ in range(2):
        again = lazy("lr=3", "--resume-run", runs("outputs")[0], DATA="other", LATER="set", LOCAL_RANK="-1")
        assert again == first | {"lr": 3, "unset": "3", "rank": "-1"}
    rerun = lazy(runs("outputs")[0])
    assert rerun["data"] == "small" and rerun["out"] != first["out"]


def test_a_spawned_worker_has_the_values_of_the_run(lazy, write):
    write("conf/config.yaml", "spawns: true\nout: ${hydra:runtime.output_dir}/${now:%f}\ndata: ${oc.env:DATA,small}")
    first = lazy(DATA="large")
    [folder] = runs("outputs")
    assert first["out"].startswith(f"{folder.resolve()}/") and first["data"] == "large"
    assert lazy("--resume-run", folder) == first


def test_a_variable_with_a_computed_name_must_be_as_it_was(lazy, write):
    write("conf/config.yaml", "name: DATA\ndata: ${oc.env:${name}}")
    first = lazy(DATA="large")
    resume = "--resume-run", runs("outputs")[0]
    assert "the run had another value of `DATA`" in python("app.py", *resume, DATA="small", status=2).stderr
    assert lazy(*resume, DATA="large") == first


def test_a_trees_credentials_are_not_stored_and_come_back(lazy, write):
    write("conf/config.yaml", f"hub_token: {TOKEN}\nlogin: ${{oc.env:WANDB_API_KEY}}\npassword: a${{oc.env:PART}}")
    lazy(WANDB_API_KEY="madeUp0123456789", PART="madeUp9876543210")
    assert not [path for path, data in snapshot("outputs").items() if b"madeUp" in data]
    again = lazy("--resume-run", runs("outputs")[0], WANDB_API_KEY="newer0123456789", PART="b")
    assert again == {"hub_token": TOKEN, "login": "newer0123456789", "password": "ab"}


def test_variables_that_go_into_a_secret_are_in_no_file_and_no_log(lazy, write):
    write(
        "conf/config.yaml",
        """
        defaults: [_self_, {db: null}]
        url: postgres://${oc.env:WHO}:${oc.env:ONE}@host/db
        header: Bearer ${oc.env:TWO}
        raw: ${oc.env:THREE}
        password: ${raw}
        hydra: {verbose: own}
        """,
    )
    write("conf/db/main.yaml", f"api_key: {TOKEN}")
    variables = {name: f"madeUp0123456789{name}" for name in ("ONE", "TWO", "THREE")}
    first = lazy("db=main", WHO="m", **variables)
    [folder] = runs("outputs")
    assert "postgres://m:***@host/db" in (folder / "app.log").read_text()
    assert not [path for path, data in snapshot("outputs").items() if b"madeUp" in data]
    assert lazy("--resume-run", folder, WHO="another", **variables) == first


def test_a_variable_is_kept_through_a_requeue_and_inside_the_runs_folder(launch, write, tmp_path):
    write("run.yaml", "data: ${oc.env:DATA}")
    words, data = ("run.yaml", "--run-folder=mine"), f"{tmp_path}/mine/v1"
    jobs = [slurm_job() | {"DATA": data}, slurm_job(1) | {"DATA": data}, {"DATA": "v2"}]
    assert [launch(*words, **job)["data"] for job in jobs] == [data] * 3


def test_a_value_that_was_each_ranks_own_is_kept_once_it_is_set(launch):
    for requeues, words in enumerate([[], ["tracker=mine"], []]):
        jobs = [slurm_job(0, rank, 2) | {"SLURM_JOB_ID": str(requeues)} for rank in (0, 1)]
        trackers = {launch("--run-folder=mine", *words, **job)["tracker"] for job in jobs}
    assert trackers == {"mine"}


@pytest.mark.slow
def test_python_values_that_a_requeued_job_works_out_anew_apply(write):
    program = """
        import os, setpoint
        values = {"+checkpoint": os.environ.get("LATEST")}
        print(setpoint.load(dict, overrides=values, run_dir="runs")["checkpoint"])
        1 / len(values["+checkpoint"])
    """
    python(write("train.py", program), status=1, **slurm_job())
    assert python("train.py", LATEST="last.pt", **slurm_job(1)).stdout == "last.pt\n" and len(runs()) == 1


def test_two_calls_in_one_value_have_an_answer_each(launch):
    assert len(set(launch("data=${fresh:}-${fresh:}")["data"].split("-"))) == 2


def test_damaged_inputs_count_as_absent(launch):
    first = launch()
    (runs()[0] / ".inputs.json").write_text('{"secrets": [1], "by_rank": [[]], "started": "x", "variables": {"A": 1}}')
    assert launch("--resume-run", runs()[0]) == first
