import subprocess
import sys

import pytest
import yaml
from reports import codes, mistakes, report

import setpoint

SAMPLES = {
    "a.yaml": 'name: "données"\nopt:\n  lr: 0.5\n  betas: [1, 2]\n',
    "a.json": '{"name": "données",\n "opt": {\n  "lr": 0.5, "betas": [1, 2]}}\n',
    "a.toml": 'name = "données"\n[opt]\nlr = 0.5\nbetas = [1, 2]\n',
}


@pytest.mark.parametrize(("name", "column"), [("a.yaml", 7), ("a.json", 9), ("a.toml", 6)])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_values_and_positions_survive_any_way_of_saving(write, name, column, newline, encoding):
    run = setpoint.load(setpoint.Resolved[dict], write(name, SAMPLES[name].replace("\n", newline).encode(encoding)))
    assert run.value == {"name": "données", "opt": {"lr": 0.5, "betas": [1, 2]}}
    assert run.history("opt.lr")[-1].origin == setpoint.Origin(name, 3, column)


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32"])
def test_a_wider_encoding_is_refused_without_quoting_the_file(write, name, encoding):
    assert report(dict, write(name, SAMPLES[name].encode(encoding))).splitlines() == [
        f"error[bad-encoding]: `{name}` is not UTF-8 text: it has null bytes, as UTF-16 does",
        f" --> {name}",
        "help: save it as UTF-8",
    ]


@pytest.mark.parametrize(
    ("text", "key", "position"),
    [
        ("[[a]]\nx = 1\n[[a]]\nx = 2", "a.1.x", (4, 5)),
        ('s = """\n[a]\n"""\na."b c" = {x = [1, 2]} # x = 1', 'a."b c".x', (4, 16)),
        ("t = 2020-01-01 10:00:00\nx = 1", "x", (2, 5)),
    ],
)
def test_toml_positions(write, text, key, position):
    run = setpoint.load(setpoint.Resolved[dict], write("a.toml", text))
    assert run.history(key)[-1].origin == setpoint.Origin("a.toml", *position)


@pytest.mark.parametrize("name", [*SAMPLES, "a.yml"])
def test_an_empty_file_sets_nothing(write, name):
    assert setpoint.load(dict, write(name, "\n"), default={"a": 1}) == {"a": 1}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((f"{key}: sub/one.json\ny: 0", {"x": 1, "y": 0}) for key in ("_base_", "_BASE_", "_Base_", "_BASE")),
        ("_base_: [sub/one.json, two.toml]", {"x": 2, "y": 1}),
        ("_base_: [two.toml, sub/one.json]", {"x": 1, "y": 1}),
        ("_BASE_RUN: two.toml\n_BASE_MODEL: sub/one.json", {"x": 2, "y": 1}),
        ("_base_: [sub/up.yaml, two.toml]", {"x": 2}),
        ("m: {_base_: sub/up.yaml}\nl: [{_base_: two.toml}]", {"m": {"x": 2}, "l": [{"x": 2}]}),
        ("a: &a {_base_: two.toml}\nb: {<<: *a, z: 1}", {"a": {"x": 2}, "b": {"x": 2, "z": 1}}),
        ("_base_: m.yaml\nm: {b: [3]}", {"m": {"a": 1, "b": [3]}}),
        ("_base_: m.yaml\nm: null", {"m": None}),
        ("_base_: m.yaml\nm: {_delete_: true, c: 1}", {"m": {"c": 1}}),
        ("_base_: m.yaml\nm: {_inherited_: false, c: 1}", {"m": {"c": 1}}),
        ("_base_: m.yaml\nm: {<<: {_delete_: true}, _delete_: false, b: 0}", {"m": {"a": 1, "b": 0}}),
    ],
)
def test_inheritance(write, text, expected):
    write("sub/one.json", '{"x": 1, "y": 1}')
    write("sub/up.yaml", "_base_: ../two.toml")
    write("two.toml", "x = 2")
    write("m.yaml", "m: {a: 1, b: [1, 2]}")
    assert setpoint.load(dict, write("run.yaml", text)) == expected


@pytest.mark.parametrize("merge", ["<<: *a", "<<: [*a, *b]", "x: 0, <<: [*b, *a]", '"<<": 1'])
def test_merge_keys_agree_with_pyyaml(write, merge):
    text = f"a: &a {{x: 1, p: 1}}\nb: &b {{x: 2, q: 2}}\nc: {{{merge}}}"
    assert setpoint.load(dict, write("a.yaml", text)) == yaml.safe_load(text)


def test_an_override_leaves_the_other_uses_of_an_alias(write):
    config = setpoint.load(dict, write("a.yaml", "a: &a {x: [1]}\nb: *a"), overrides=["a.x.0=2"])
    assert config == {"a": {"x": [2]}, "b": {"x": [1]}}


@pytest.mark.parametrize(("name", "text"), [("a.yaml", "x: 1\nx: 2"), ("a.json", '{"x": 1,\n"x": 2}')])
def test_a_repeated_key_can_be_tolerated(write, name, text):
    assert codes(dict, write(name, text)) == ["duplicate-key"]
    run = setpoint.load(setpoint.Resolved[dict], name, tolerate=["duplicate-key"])
    assert (run.value, [warning.origin.line for warning in run.warnings]) == ({"x": 2}, [2])


@pytest.mark.parametrize("base", [r"\u0000.yaml", r"~\u0000/../a.yaml", r"\ud800/../b\ud800.yaml", "x" * 5000, "."])
def test_a_base_that_no_file_can_have_is_reported(write, base):
    assert [
        found.origin.source for found in mistakes(dict, write("a.json", f'{{"_base_": "{base}"}}')).diagnostics
    ] == ["a.json"]


@pytest.mark.parametrize("text", ["!!int 0b11", "!!int 1.5", "!!float abc", "!!bool y", "!!null x"])
def test_a_tag_never_leaves_a_value_of_another_type(write, text):
    assert f"is tagged `{text.split()[0]}`, but is not written as one" in report(dict, write("a.yaml", f"a: {text}"))


def test_standard_tags(write):
    config = setpoint.load(dict, write("a.yaml", "a: !!float 1_000\nb: !!int '3'\n!!merge <<: {c: !!null ''}"))
    assert repr(config) == "{'c': None, 'a': 1000.0, 'b': 3}"


@pytest.mark.parametrize(
    "call",
    [
        "setpoint.cli(dict, ['a.yaml'])",
        "setpoint.cli(dict, ['a.yaml'], hydra=True)",
        "sys.exit(main(['show', 'a.yaml']))",
        "sys.exit(main(['tuned', 'list', 'a.yaml']))",
    ],
)
def test_a_pyyaml_without_libyaml_is_named_as_the_cause(write, call):
    write("a.yaml", "lr: 1")
    ended = without_libyaml(call)
    assert ended.returncode
    assert ended.stderr == (
        "error[missing-extra]: setpoint needs libyaml, and this PyYAML was built without it\n"
        "help: install a wheel of it: `pip install --force-reinstall --only-binary PyYAML PyYAML`\n"
    )


def test_json_and_toml_need_no_libyaml(write):
    write("a.json", '{"lr": 1}')
    write("b.toml", "steps = 2")
    assert without_libyaml("print(setpoint.cli(dict, ['a.json', 'b.toml']))").stdout == "{'lr': 1, 'steps': 2}\n"


def without_libyaml(call):
    script = f"""
import sys
sys.modules["yaml._yaml"] = None
import setpoint
from setpoint.commands.main import main
{call}
"""
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
