import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import pytest

from setpoint import ConfigError, Resolved, Secret, Target, load
from setpoint.diagnostics.hints import is_misspelling

FILE = "compile: true\nlr: 0.1\nname: x\nnothing: null\ntags: [x]\nbetas: [0.9, 0.99]\noptim: {steps: 5}\n"


def fit(epochs=1, label: str = ""): ...


@dataclass
class Loss:
    weights: dict[str, float] = field(default_factory=lambda: {"contrastive": 1.0, "layer1": 1.0})
    groups: dict[str, dict[str, int]] = field(default_factory=lambda: {"encoder": {"depth": 1}})


@dataclass
class Train:
    loss: Loss = field(default_factory=Loss)
    out: Path = Path("runs")
    prompt: str = ""
    tags: list[str] = field(default_factory=list)
    either: str | list[str] = ""
    loose: Any = 1
    fit: Target = Target(fit)
    pin: Annotated[Any, Secret] = 1234
    vault: Annotated[dict[str, str], Secret] = field(default_factory=lambda: {"tangerine": "a"})


def refused(schema, *files, **options):
    try:
        assert load(Resolved[schema], *files, **options).warnings == []
    except ConfigError as error:
        assert {found.severity for found in error.diagnostics} == {"error"}
        return error.diagnostics
    return []


@pytest.fixture(params=[False, True], ids=["native", "hydra"])
def untyped(request, write):
    write("a.yaml", FILE)
    return lambda *words, **options: refused(dict, "a.yaml", overrides=words, hydra=request.param, **options)


@pytest.mark.parametrize(
    "word", ["compile=Flase", "--lr=3e-4x", "lr=", "optim.steps=1O", "optim={steps: 5k}", "betas.0=.9.", "betas=[1,2x]"]
)
def test_text_in_place_of_a_bool_or_a_number(untyped, word):
    assert len(untyped(word)) == 1


@pytest.mark.parametrize(
    "word",
    [
        *("compile=False", "compile=0", "lr=1", "lr=null", "lr=${optim.steps}", "lr=x${name}", "lr='cosine'"),
        *("lr=auto", "lr=[1,2]", "name=Flase", "name=:)", "nothing=x", "tags=[a,1]", "betas=[1,null]", "+new=x"),
    ],
)
def test_what_is_no_slip(untyped, word):
    assert untyped(word) == []


@pytest.mark.parametrize(
    "word",
    ["lr=bfloat16", "lr=cuda:0", "lr=cpu", "lr=16-mixed", "compile=max-autotune", "compile=runs/last", "compile=a.pt"],
)
def test_a_name_or_a_path_is_a_fair_reading(write, word):
    run = load(Resolved[dict], write("a.yaml", FILE), overrides=[word])
    key, text = word.split("=")
    assert (run.value[key], [warning.code for warning in run.warnings]) == (text, ["doubtful-value"])


@pytest.mark.parametrize(
    ("word", "meant"),
    [("compile=ture", "compile=true"), ("lr=3e-4x", "lr=3e-4"), ("lr=-inf", "lr=-.inf"), ("lr=5k", None)],
)
def test_the_spelling_that_is_suggested_is_accepted(write, word, meant):
    [error] = refused(dict, write("a.yaml", FILE), overrides=[word])
    assert re.findall("did you mean `(.*?)`", str(error)) == ([meant] if meant else [])
    assert meant is None or refused(dict, "a.yaml", overrides=[meant]) == []


@pytest.mark.parametrize(
    ("word", "count"),
    [("optim=sgd", 1), ("optim=", 1), *((word, 0) for word in ("optim=null", "optim=false", "optim='sgd'", "optim=5"))],
)
def test_a_word_over_a_section(write, word, count):
    assert len(refused(dict, write("a.yaml", FILE), overrides=[word])) == count


def test_an_empty_variable_is_no_path(write, monkeypatch):
    monkeypatch.setenv("OUT", "")
    assert len(refused(Train, write("a.yaml", "out: ${env:OUT}"))) == 1
    assert len(refused(Train, write("a.yaml", "prompt: ''\nout: ${prompt}"))) == 1
    assert load(Train, write("a.yaml", "out: ''")).out == Path()


@pytest.mark.parametrize(("name", "text"), [("COMPILE", "Flase"), ("OPTIM__STEPS", "5k"), ("TAGS", "[a,b")])
def test_variable(untyped, monkeypatch, name, text):
    monkeypatch.setenv(f"RUN_{name}", text)
    assert [warning.origin.source for warning in untyped(env_prefix="RUN_")] == [f"env RUN_{name}"]


def test_words_that_only_one_dialect_reads(write):
    write("a.yaml", FILE)
    words = ["compile=no", "lr=None", "optim.steps=inf"]
    assert [w.origin.source for w in refused(dict, "a.yaml", overrides=words)] == ["flag optim.steps"]
    assert [w.origin.source for w in refused(dict, "a.yaml", overrides=words, hydra=True)] == [
        "flag compile",
        "flag lr",
    ]


@pytest.mark.parametrize(
    "word", ["tags=[a,b", "tags=a,b]", "tags+=[a,b", "lr=(1,", "optim={steps:1", "nothing=[a", "+new=[[1],[2"]
)
def test_unclosed_bracket(write, word):
    [warning] = refused(dict, write("a.yaml", FILE), overrides=[word])
    assert "is never" in warning.message


@pytest.mark.parametrize(
    ("word", "count"),
    [
        *dict.fromkeys(("tags+=[a,b", "either=[a,b", "loose=1x", "fit.epochs=1x", "--out="), 1).items(),
        *dict.fromkeys(("prompt=[a,b", "either=[INST] go", "fit.label=[a", "--out=."), 0).items(),
        *dict.fromkeys(
            ("loss.weights.contrastve=2", "loss.groups.encodr.depth=2", "loss.groups.encoder.dpeth=2"), 1
        ).items(),
        *dict.fromkeys(("loss.weights={contrastve: 2}", "loss={groups: {encoder: {depht: 2}}}"), 1).items(),
        *dict.fromkeys(
            ("+loss.weights.contrastve=2", "loss.weights.layer2=2", "loss.weights.contrastive=2"), 0
        ).items(),
    ],
)
def test_with_a_schema(word, count):
    assert len(refused(Train, overrides=[word])) == count


@pytest.mark.parametrize("pair", ["mask maks", "Mask mask", "top-k top_k", "topk top_k", "aux_weigt aux_weight"])
def test_misspelt_keys(pair):
    assert is_misspelling(*pair.split())


@pytest.mark.parametrize(
    "pair",
    [
        *("layer1 layer2", "layer1 layer10", "layer layer2", "top1 top5", "q_proj k_proj", "lora_A lora_B", "x X"),
        *("blockA blockB", "loss_iou loss_giou", "mse mae", "encoder decoder", "conv1_1 conv11", "width height"),
    ],
)
def test_keys_of_one_family(pair):
    assert not is_misspelling(*pair.split())


def test_no_secret_is_shown():
    found = refused(Train, overrides=["pin=12x4", "vault.tangerin=b"])
    assert len(found) == 1 and "12" not in str(found[0])


def test_full_text(write):
    words = ["compile=Flase", "tags=[a", "optim=sgd"]
    found = refused(dict, write("a.yaml", FILE.replace("steps: 5", "type: adam")), overrides=words)
    found += refused(Train, overrides=["loss.weights.contrastve=2", "--out="])
    as_text = "if it is meant as text, quote it inside the shell's own quotes"
    assert "\n".join(map(str, found)).splitlines() == [
        "error[invalid-value]: `compile` was a bool, but is given text",
        " --> flag compile",
        "  the earlier value is from a.yaml:1:10",
        f"help: did you mean `compile=false`? If not, write `true` or `false`; {as_text}: `\"'Flase'\"`",
        "error[invalid-value]: the value of `tags` is not well formed: its `[` is never closed",
        " --> flag tags",
        f"help: write `tags=[a]`, and keep the shell from splitting it at a space; {as_text}: `\"'[a'\"`",
        "error[invalid-value]: `optim` is a section, so a word would take the place of all its settings",
        " --> flag optim",
        "  the section is from a.yaml:7:8",
        f"help: set one of its keys, as in `optim.type=sgd`, or name a config file; {as_text}: `\"'sgd'\"`",
        "error[unknown-key]: `loss.weights` has no key `contrastve`",
        " --> flag loss.weights.contrastve",
        "help: did you mean `contrastive`? If not, to add the key, write `+loss.weights.contrastve=...`",
        "error[invalid-value]: `out` expects a path, but got empty text",
        " --> flag --out",
        "help: check for a variable that is not set; for the working folder, write `.`",
    ]


REFERRING = (
    "o: {lr: 1}\no2: ${o}\nc: false\nd: ${c}\ne: 0.1\ng: ${e}\nm: fast\nk: ${m}\ns: {g: '${..g}'}\nl: [1]\nl2: ${l}"
)


@pytest.mark.parametrize("hydra", [False, True])
@pytest.mark.parametrize("word", ["o2=sgd", "d=Flase", "g=3e-4x", "s.g=1x", "s={g: 1x}", "l2=[1,2x]"])
def test_a_slip_over_a_reference(write, word, hydra):
    [found] = refused(dict, write("a.yaml", REFERRING), overrides=[word], hydra=hydra)
    assert found.code == "invalid-value"


def test_a_flag_is_read_as_the_referred_value_would_have_it(write):
    loaded = load(dict, write("a.yaml", REFERRING), overrides=["k=off", "d=on", "l2=7,8"])
    assert (loaded["k"], loaded["d"], loaded["l2"]) == ("off", True, [7, 8])


def test_a_reference_to_a_field_of_text_gives_text(write):
    assert load(Train, write("a.yaml", "prompt: 3\nloose: ${prompt}"), overrides=["loose=x"]).loose == "x"
