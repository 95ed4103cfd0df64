from dataclasses import dataclass, field
from pathlib import Path

import pytest
from reports import codes, mistakes, report

import setpoint


@dataclass
class Optimizer:
    lr: float = 1e-4
    warmup: int = 10


@dataclass
class Train:
    name: str = "${literal}"
    steps: int = 100
    out: Path = Path("out")
    size: int | str | list[int] | None = None
    widths: list[int] = field(default_factory=lambda: [8, 16])
    optimizer: Optimizer = field(default_factory=Optimizer)
    second: Optimizer | None = None


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("x: ${a.b}\na: {b: 1e-4}", 1e-4),
        ("x: run${lr}\nlr: 1e-4", "run0.0001"),
        ("x: {a: 1, b: '${.a}', c: ['${..a}']}", {"a": 1, "b": 1, "c": [1]}),
        ("x: ${a[1].b} ${a.0} ${a.-1.b}\na: [1, {b: 2}]", "2 1 2"),
        ("x: ${a.c}\na: ${b}\nb: {c: 3}", 3),
        ("x: ${a.${k}}\nk: c\na: {c: 3}", 3),
        ("a: &a {p: 1, q: '${.p}'}\nx: {<<: *a, p: 2}", {"p": 2, "q": 2}),
        ("x: ${a.b}\na: !Tag {b: 1}", 1),
        ("x: ${eval:'${a} * 2'}\na: 3", 6),
        ("x: !!python/object/apply:eval ['[i * ${a} for i in range(2)]']\na: 3", [0, 3]),
        ("x: ${env:COUNT}", "012"),
        ("x: ${oc.env:COUNT,${nowhere}}", "012"),
        ("x: ${env:TEMPLATE}", "${x}"),
        ("x: ${env:UNSET_NAME,3.10}", "3.10"),
        ("x: ${env:UNSET_NAME,null}", None),
        ("x: " + "${env:UNSET_NAME," * 45 + "end" + "}" * 45, "end"),
        ("x: ${pack:1, '1', null, [a, 0.5], {k:${a}}}\na: true", [1, "1", None, ["a", 0.5], {"k": True}]),
    ],
)
def test_without_a_schema(write, monkeypatch, text, value):
    monkeypatch.setenv("COUNT", "012")
    monkeypatch.setenv("TEMPLATE", "${x}")
    found = setpoint.load(dict, write("run.yaml", text), resolvers={"pack": lambda *items: list(items)})["x"]
    assert repr(found) == repr(value)


@pytest.mark.parametrize("layer", ["file", "flag", "variable"])
@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        ("name", "run${optimizer.lr}", "run0.0001"),
        ("name", "${steps}", "100"),
        ("name", "${out}/a", "out/a"),
        ("out", "${name}", Path("${literal}")),
        ("steps", "${widths.1}", 16),
        ("steps", "${OPTIMIZER.Warmup}", 10),
        ("steps", "${env:UNSET_NAME,1e3}", 1000),
        ("steps", "${eval:'${optimizer.warmup} * 2'}", 20),
        ("widths", "${env:UNSET_NAME,'1,2'}", [1, 2]),
        ("size", "${steps}", 100),
        ("size", "${widths}", [8, 16]),
        ("size", "${second}", None),
        ("second", "${optimizer}", Optimizer()),
    ],
)
def test_with_a_schema(write, monkeypatch, layer, key, text, value):
    file = write("run.yaml", f"{key}: {text}" if layer == "file" else "")
    if layer == "variable":
        monkeypatch.setenv(f"TRAIN_{key.upper()}", text)
    cfg = setpoint.load(Train, file, overrides=[f"{key}={text}"] if layer == "flag" else [], env_prefix="TRAIN_")
    assert repr(getattr(cfg, key)) == repr(value)


def test_references_see_the_merged_value_and_python_values_stay_as_they_are(write):
    file = write("run.yaml", "a: ???\nb: ${a}")
    cfg = setpoint.load(dict, file, overrides=["a=2"], default={"c": "${a}", "d": "???"})
    assert cfg == {"a": 2, "b": 2, "c": "${a}", "d": "???"}


def test_setting_a_part_answers_a_missing_section(write):
    assert setpoint.load(dict, write("a.yaml", "a: ???"), overrides=["+a.b=2"]) == {"a": {"b": 2}}
    assert setpoint.load(Train, write("b.yaml", "second: ???"), overrides=["second.lr=1"]).second == Optimizer(1)


MISTAKES = """\
error[bad-reference]: `${stepz}` in `name` refers to `stepz`, which does not exist
 --> run.yaml:1:10
1 | name: run${stepz}
  |          ^^^^^^^^
help: did you mean `steps`?

error[missing-value]: `steps` is marked `???`, and nothing sets it
 --> run.yaml:2:8
2 | steps: ???
  |        ^^^
help: set it in a later file, or pass `--steps=...`

error[bad-reference]: `${env:UNSET_NAME}` in `out` needs the variable `UNSET_NAME`, which is not set
 --> run.yaml:3:6
3 | out: ${env:UNSET_NAME}
  |      ^^^^^^^^^^^^^^^^^
help: set it, or give a default: `${env:UNSET_NAME,VALUE}`

error[cycle]: `size` refers back to itself
 --> run.yaml:4:7
4 | size: ${widths}
  |       ^^^^^^^^^
  size -> widths -> size
help: give one of them a plain value"""


def test_all_mistakes_come_in_one_report(write):
    text = "name: run${stepz}\nsteps: ???\nout: ${env:UNSET_NAME}\nsize: ${widths}\nwidths: ${size}\n"
    assert report(Train, write("run.yaml", text + "optimizer: {lr: '${name}', warmup: '${steps}'}")) == MISTAKES


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("${a", "`${a` in `x` is not a valid interpolation: `}` is missing at the end"),
        ("${}", "`${}` in `x` is not a valid interpolation: it names no key"),
        ("${..a}", "`${..a}` in `x` does not name a key"),
        ("${a.5}", "`${a.5}` in `x` refers to `a.5`, which does not exist"),
        ("${now:1}", "`${now:1}` in `x` calls `now`, which only the program's own code can define"),
        ("${env:A,b,c}", "`${env:A,b,c}` in `x` has 3 arguments"),
        ("${eval:'1/0'}", "`${eval:'1/0'}` in `x` cannot be evaluated: division by zero"),
        ("${half:1}", "`${half:1}` in `x` failed with ZeroDivisionError: division by zero"),
        ("run${a}", "`run${a}` in `x` puts into text a value that has no spelling"),
        (
            "!!python/object/apply:eval {a: 1}",
            "the `eval` tag in `x` cannot be evaluated: invalid syntax in the expression",
        ),
    ],
)
def test_one_mistake_gives_one_message_at_its_line(write, value, message):
    file = write("run.yaml", f"before: ${{x}}\nx: &x {value}\nalias: *x\na: [!Tag 1]")
    [found] = mistakes(dict, file, resolvers={"half": lambda n: n / 0}).diagnostics
    assert (found.code, found.origin.line, found.message) == ("bad-reference", 2, message)


def test_a_bad_value_is_not_blamed_on_those_that_refer_to_it(write):
    assert codes(Train, write("run.yaml", "name: ${steps}\nsteps: many\nsize: ${steps}")) == ["invalid-value"]


def levels(first, wrap, count):
    return [f"a0: {first}", *(f"a{i + 1}: {wrap(f'${{a{i}}}')}" for i in range(count))]


@pytest.mark.parametrize("order", [list, reversed])
def test_a_chain_of_fifty_is_the_longest(write, order):
    assert setpoint.load(dict, write("a.yaml", "\n".join(order(levels(1, str, 50)))))["a50"] == 1
    assert "limit of 50 levels" in report(dict, write("b.yaml", "\n".join(order(levels(1, str, 51)))))


@pytest.mark.parametrize(
    ("lines", "limit"),
    [
        (levels("text", lambda ref: ref * 9, 40), "64 MiB of text"),
        (levels([1], lambda ref: [ref] * 9, 40), "1,000,000 values"),
        (levels({"a": 1}, lambda ref: dict.fromkeys("abcdefgh", ref), 40), "1,000,000 values"),
        (["a: " + "${" * 200 + "a" + "}" * 200], "50 levels"),
        (["a: ${eval:'9**9**9'}"], "2,048 bits"),
    ],
)
def test_bombs_are_refused(write, lines, limit):
    [found] = mistakes(dict, write("run.yaml", "\n".join(lines))).diagnostics
    assert (found.code, found.message.partition("the limit of ")[2]) == ("limit", limit)


def test_many_broken_references_are_all_reported_and_the_first_get_hints(write):
    text = "".join(f"key{n}: ${{kye{n}}}\n" for n in range(500)) + "again: ${kye0}"
    with pytest.raises(setpoint.ConfigError) as caught:
        setpoint.load(dict, write("a.yaml", text))
    hinted = ["did you mean" in str(found) for found in caught.value.diagnostics]
    assert len(hinted) == 501 and all(hinted[:20]) and not hinted[-2] and hinted[-1]


def test_text_from_a_resolver_does_not_depend_on_the_order_of_keys(write):
    """https://github.com/omry/omegaconf/issues/1112"""
    job, alias = 'job: {script: "cd /\\n  echo ${shell:USER}"}\n', "alias: ${job}\n"
    resolvers = {"shell": lambda name: "${" + name + "}"}
    wanted = {"script": "cd /\n  echo ${USER}"}
    for text in (job + alias, alias + job):
        cfg = setpoint.load(dict, write("run.yaml", text), resolvers=resolvers)
        assert cfg == {"job": wanted, "alias": wanted}
        setpoint.save(cfg, "saved.yaml")
        assert setpoint.load(dict, "saved.yaml") == cfg
