"""`key+:` in a file, and `key+=` in a flag."""

import json
from dataclasses import dataclass, field
from typing import Annotated

import pytest
from launching import python
from reports import codes, report

import setpoint


@dataclass
class Train:
    tags: Annotated[list[str], setpoint.Renamed("labels")] = field(default_factory=lambda: ["d"])
    more: list[str] | None = None
    devices: list[int] | int | str = "auto"
    pairs: list[tuple[int, int]] = field(default_factory=list)
    groups: dict[str, list[int]] = field(default_factory=lambda: {"H": [1]})
    lr: float = 0.1


def load(write, schema, *texts, words=()):
    files = [write(f"{index}.yaml", text) for index, text in enumerate(texts)]
    run = setpoint.load(setpoint.Resolved[schema], *files, overrides=list(words))
    assert not run.warnings
    return run.value


@pytest.mark.parametrize(
    ("texts", "key", "expected"),
    [
        (["tags+: [a, b]"], "tags", ["d", "a", "b"]),
        (["tags+: a", "'tags+': b"], "tags", ["d", "a", "b"]),
        (["tags+: [a]\ntags: [b]"], "tags", ["b", "a"]),
        (["tags+: [a]", "tags: [b]"], "tags", ["b"]),
        (["tags+:"], "tags", ["d"]),
        (["more+: [a]"], "more", ["a"]),
        (["more: ${tags}", "more+: [a]", "tags+: [b]"], "more", ["d", "b", "a"]),
        (["more: [a]", "more+: ${tags}", "more+: [z]"], "more", ["a", "d", "z"]),
        (["tags+: ${tags.0}"], "tags", ["d", "d"]),
        (["more+: ${.lr}"], "more", ["0.1"]),
        (["devices: 0", "devices+: 1"], "devices", [0, 1]),
        (["devices+: 1"], "devices", [1]),
        (["pairs+: [1, 2]", "pairs+: [[3, 4], [5, 6]]"], "pairs", [(1, 2), (3, 4), (5, 6)]),
        (["groups: {H+: [2]}"], "groups", {"H": [1, 2]}),
    ],
)
def test_with_a_schema(write, texts, key, expected):
    assert getattr(load(write, Train, *texts), key) == expected


@pytest.mark.parametrize(
    ("earlier", "added", "expected"),
    [
        ("[1]", "[2, 3]", [1, 2, 3]),
        ("[1]", "2", [1, 2]),
        ("null", "[2]", [2]),
        ("one", "[two]", ["one", "two"]),
        ("{class_path: A}", "{class_path: B}", [{"class_path": "A"}, {"class_path": "B"}]),
        ("'${x}'", "[2]", [0, 2]),
        ("[1]", "'${x}'", [1, 0]),
    ],
)
def test_without_a_schema(write, earlier, added, expected):
    base = f"x: [0]\na: {{b: {earlier}}}"
    assert load(write, dict, base, f"a: {{b+: {added}}}")["a"] == {"b": expected}
    assert load(write, dict, base, words=[f"a.b+={added.strip(chr(39))}"])["a"] == {"b": expected}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("b.yaml", "_base_: a.yaml\ntags+: [b]"),
        ("b.json", '{"_base_": "a.yaml", "tags+": ["b"]}'),
        ("b.toml", '_base_ = "a.yaml"\n"tags+" = ["b"]'),
    ],
)
def test_over_a_base_in_each_format(write, name, text):
    write("a.yaml", "tags: [a]")
    assert setpoint.load(dict, write(name, text)) == {"tags": ["a", "b"]}


def test_each_item_keeps_its_origin(write):
    run = setpoint.load(setpoint.Resolved[Train], write("a.yaml", "tags: [a]"), write("b.yaml", "tags+: [b]"))
    assert [run.history(f"tags.{index}")[-1].origin.source for index in (0, 1)] == ["a.yaml", "b.yaml"]


def test_an_old_name_adds_to_the_renamed_list(write):
    loaded = setpoint.load(setpoint.Resolved[Train], write("a.yaml", "labels+: [a]"))
    assert (loaded.value.tags, [warning.code for warning in loaded.warnings]) == (["d", "a"], ["renamed-key"])


def test_what_is_no_list_is_refused(write):
    assert "`lr` is not a list, so `lr+` cannot add to it" in report(Train, write("a.yaml", "lr+: 1"))
    assert codes(Train, write("a.yaml", "tags+: ${tags}")) == ["cycle"]
    assert codes(Train, write("a.yaml", "tagz+: [a]")) == ["unknown-key"]
    assert "put it in quotes" in report(dict, write("a.yaml", "name: run"), write("b.yaml", "name+: _v2"))
    assert "`name+=[VALUE]`" in report(dict, "a.yaml", overrides=["name+=_v2"])
    assert codes(dict, write("a.yaml", "tags: ${env:TAGS,a}"), write("b.yaml", "tags+: [b]")) == ["bad-reference"]


def test_a_name_that_ends_in_a_plus_stays_a_key(write):
    assert load(write, dict, "grades: {A: 4, A+: 4.3}\nC++: 3") == {"grades": {"A": 4, "A+": 4.3}, "C++": 3}
    assert load(write, dict, "H: [1]", "'H+': [2]") == {"H": [1], "H+": [2]}


@pytest.mark.parametrize("text", ["groups: {H: [1], H+: [2]}", "groups: {H: [1], Na+: [2]}"])
def test_a_list_that_has_nothing_to_add_to_stays_a_key_and_is_said(write, text):
    run = setpoint.load(setpoint.Resolved[Train], write("a.yaml", text))
    assert list(run.value.groups.values()) == [[1], [2]]
    assert [warning.code for warning in run.warnings] == ["doubtful-value"]


@pytest.mark.parametrize("name", ["saved.yaml", "saved.json"])
@pytest.mark.parametrize("groups", [{"H": [1], "H+": [2]}, {"H+": [2]}])
def test_such_a_key_loads_back_from_a_saved_config(write, name, groups):
    setpoint.save(Train(groups=groups), name)
    assert setpoint.load(setpoint.Resolved[Train], name).value == Train(groups=groups)


def test_and_from_a_dump_of_the_changes_alone(write):
    config = Train(groups={"H": [1], "H+": [2]})
    assert load(write, Train, setpoint.dump(config, changed_only=True)) == config


def test_other_dialects_have_no_such_key(write):
    files = write("a.yaml", "tags: [a]"), write("b.yaml", "tags+: [b]")
    assert setpoint.load(dict, *files, dialect="mmengine") == {"tags": ["a"], "tags+": ["b"]}


def test_a_resumed_run_does_not_add_its_items_again(write):
    write(
        "train.py",
        """
        import json, setpoint

        def train(tags: list[str] = ["d"], lr: float = 0.1):
            print(json.dumps(tags))

        setpoint.cli(train, run_dir="out")
        """,
    )
    write("a.yaml", "tags+: [a]")
    write("b.yaml", "tags+: [b]")
    launches = [["a.yaml"], ["a.yaml", "lr=1"], ["b.yaml", "--config=a.yaml"]]
    printed = [json.loads(python("train.py", *words, "--run-folder", "run").stdout) for words in launches]
    assert printed == [["d", "a"], ["d", "a"], ["d", "a", "b"]]


def test_a_list_that_waits_for_a_reference_is_still_a_list(write):
    assert load(write, dict, "a: [1]\nb: 2", words=["a+=${b}", "a=7,8"])["a"] == [7, 8]
    assert load(write, dict, "a: [x]\nb: 2", words=["a+=${b}", "a=[no]"])["a"] == ["no"]


def test_a_computed_value_may_be_one_item_or_several(write):
    text = "a: [1]\nb: ${eval:'[2, 3]'}\nc: ${env:UNSET,x}"
    assert "put one item in brackets" in report(dict, write("a.yaml", text), overrides=["a+=${b}"])
    words = ["a+=[${b.0}, ${b.1}]", "a+=[${b}]", "a+=${c}", "a+=${a.0}"]
    assert load(write, dict, text, words=words[:3])["a"] == [1, 2, 3, [2, 3], "x"]
    assert load(write, dict, text, words=words[3:])["a"] == [1, 1]


@pytest.mark.parametrize(
    ("added", "item"),
    [
        ("'${.b}'", 2),
        ("'x${.b}'", "x2"),
        ("['${..b}']", 2),
        ("'${.e}'", "v"),
        ("{j: '${..b}', k: '${.j}'}", {"j": 2, "k": 2}),
    ],
)
def test_dots_count_from_where_the_addition_is_written(write, added, item):
    base = "s: {a: [1], b: 2, e: '${env:UNSET,v}'}"
    assert load(write, dict, base, f"s: {{a+: {added}}}")["s"]["a"] == [1, item]
    assert load(write, dict, base, words=[f"s.a+={added.strip(chr(39))}"])["s"]["a"] == [1, item]
