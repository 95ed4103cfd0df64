import json
import random
import tomllib
from dataclasses import dataclass
from typing import Annotated

import pytest
import yaml
from reports import report

import setpoint
from setpoint.diagnostics.report import Report
from setpoint.diagnostics.spans import Source
from setpoint.diagnostics.text import cells
from setpoint.formats.inline import parse_inline
from setpoint.formats.json_files import read_json
from setpoint.formats.nodes import MappingNode, SequenceNode
from setpoint.formats.toml_files import read_toml
from setpoint.formats.yaml_files import read_yaml

WORDS = ["lr", "données", "学习率", "a b", "😀", "x.y", 'say "hi"', "it's", "[1, {2}]", "a\\b", "two\nlines", "# no"]


def random_value(rng, depth):
    kind = rng.randrange(4 if depth else 2)
    if kind == 0:
        return rng.choice(WORDS)
    if kind == 1:
        return rng.choice([0, -12, 0.25, True, False])
    if kind == 2:
        return [random_value(rng, depth - 1) for _ in range(rng.randrange(4))]
    return random_mapping(rng, depth - 1)


def random_mapping(rng, depth):
    return {key: random_value(rng, depth) for key in rng.sample(WORDS, rng.randrange(1, 5))}


def as_yaml(data, rng):
    flow, quotes = rng.choice([True, False, None]), rng.choice([None, None, '"'])
    if quotes:  # PyYAML would tag the numbers
        return json.dumps(data, ensure_ascii=False, indent=1) + " # é\n"
    return "# é\n" + yaml.safe_dump(data, default_flow_style=flow, allow_unicode=True, width=rng.choice([20, 200]))


def as_json(data, rng):
    return json.dumps(data, ensure_ascii=rng.random() < 0.3, indent=rng.choice([None, 2, "\t"]))


def as_toml(data, rng):
    def key(name):
        return name if name == "lr" else json.dumps(name, ensure_ascii=False)

    def inline(value):
        if isinstance(value, dict):
            return "{ " + ", ".join(f"{key(name)} = {inline(item)}" for name, item in value.items()) + " }"
        if isinstance(value, list):
            return "[" + rng.choice([", ", ", # é]\n  "]).join(map(inline, value)) + "]"
        return json.dumps(value, ensure_ascii=False)

    top, tables = [], []
    for name, value in data.items():
        pairs = [f"{key(inner)} = {inline(item)}" for inner, item in value.items()] if isinstance(value, dict) else []
        style = rng.choice(["header", "dotted", "inline"]) if pairs else "inline"
        if style == "header":
            tables += [f"[{key(name)}]", *pairs]
        elif style == "dotted":
            top += [f"{key(name)}.{pair}" for pair in pairs]
        else:
            top.append(f"{key(name)} = {inline(value)}  # é")
    return "\n".join(top + tables)


def toml_key(text):
    return next(iter(tomllib.loads(f"{text} = 1")))


FORMATS = {
    "yaml": (as_yaml, read_yaml, yaml.safe_load, yaml.safe_load),
    "json": (as_json, read_json, json.loads, json.loads),
    "toml": (as_toml, read_toml, toml_key, lambda text: tomllib.loads(f"x = {text}")["x"]),
}


def text_of(node):
    source, line, column, length = node.position
    start = sum(len(above) + 1 for above in source.text.split("\n")[: line - 1]) + column - 1
    return source.text[start : start + length]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("name", FORMATS)
def test_each_span_cuts_its_own_text_out_of_the_file(name, newline):
    dump, read, parse_key, parse_value = FORMATS[name]

    def check(node, value, *, in_brackets):
        text = text_of(node)
        if text or in_brackets or not isinstance(node, MappingNode | SequenceNode):
            assert text == text.strip()
            assert parse_value(text) == value
        if isinstance(node, MappingNode):
            assert text[:1] + text[-1:] in ("", "{}")
            for key, item in value.items():
                assert parse_key(text_of(node.keys[key])) == key
                check(node.entries[key], item, in_brackets=bool(text))
        elif isinstance(node, SequenceNode):
            assert text[:1] + text[-1:] in ("", "[]")
            for inner, item in zip(node.items, value, strict=True):
                check(inner, item, in_brackets=bool(text))

    for seed in range(60):
        rng = random.Random(seed)
        data = random_mapping(rng, 3)
        root, _ = read(Source(f"a.{name}", text=dump(data, rng).replace("\n", newline)), Report())
        check(root, data, in_brackets=name == "json")


@pytest.mark.parametrize(
    ("read", "text", "expected"),
    [
        (read_yaml, "a: !Dense {b: 1} # c", "!Dense {b: 1}"),
        (read_yaml, "# \u2028\na: &x 'it''s' # c", "&x 'it''s'"),
        (read_yaml, "a:\n- 1\nb: 2", ""),
        (read_yaml, "a:\nb: 2", ""),
        (read_json, '{"a": -Infinity }', "-Infinity"),
        (read_toml, "a = 2020-01-01 10:00:00 # c", "2020-01-01 10:00:00"),
        (read_toml, "a = 1_000", "1_000"),
        (read_toml, "[[a]]\nb = 1", ""),
    ],
)
def test_span_is_the_value_as_written(read, text, expected):
    root, _ = read(Source("a", text=text), Report())
    assert text_of(root.entries["a"]) == expected


def test_each_part_of_an_inline_value_has_its_own_span():
    root, _ = read_yaml(Source("a", text="a: (1 , {b='c'}) # d"), Report())
    whole = parse_inline(root.entries["a"])
    first, mapping = whole.items
    parts = [whole, first, mapping, mapping.keys["b"], mapping.entries["b"]]
    assert list(map(text_of, parts)) == ["(1 , {b='c'})", "1", "{b='c'}", "b", "'c'"]


@dataclass
class Open:
    steps: int = 1


@dataclass
class WithSecret:
    steps: int = 1
    token: Annotated[str, setpoint.Secret] = ""


@pytest.mark.parametrize(
    ("schema", "text", "underlined"),
    [
        (Open, "steps: [1, 22]  # c", "[1, 22]"),
        (Open, 'steps: "a\\tb"', '"a\\tb"'),
        (Open, "steps: {a: 1,\n  b: 2}", "{"),
        (Open, "steps: many\n  more", "m"),
        (WithSecret, "steps: many", "many"),
        (WithSecret, "steps: {a: hunter22}", "{"),
        (WithSecret, "steps: [hunter22]", "["),
        (WithSecret, "steps: !x [hunter22]", "!"),
    ],
)
def test_underline(write, schema, text, underlined):
    message = report(schema, write("a.yaml", text))
    assert above_carets(message) == underlined
    assert schema is Open or "hunter22" not in message


def above_carets(message):
    """The text that a terminal shows above the first underline."""
    lines = message.splitlines()
    index, marks = next((index, line) for index, line in enumerate(lines) if line.endswith("^"))
    quoted = lines[index - 1]
    return "".join(char for at, char in enumerate(quoted) if marks.index("^") <= cells(quoted[:at]) < len(marks))


@dataclass
class Sizes:
    name: str = ""
    sizes: tuple[int, ...] = ()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("first_line", ["", "\n", "\r\n"])
@pytest.mark.parametrize(
    ("name", "text", "underlined"),
    [
        ("a.yaml", "{name: 学习😀é,\tsizes:\t[1,\t[2, 学]]}\t# c", "[2, 学]"),
        ("a.json", '{"name": "学习😀é",\t"sizes":\t[1,\t[2, "学"]]}', '[2, "学"]'),
        ("a.toml", '\tsizes\t= [1,\t[2, "学😀é"]]\t# c', '[2, "学😀é"]'),
        ("a.yaml", "sizes:\t(1,\t很多 , 3) # c", "很多"),
        ("a.yaml", "sizes: &s (1, (2, 3))", "(2, 3)"),
        ("a.json", """{"name": "学😀", "sizes": "(1, 'a b')"}""", "'a b'"),
        ("a.toml", 'sizes = "[1, many]"', "many"),
        ("a.json", '{"sizes": "(1,\\tmany)"}', '"'),
    ],
)
def test_underline_survives_any_way_of_saving(write, name, text, underlined, first_line, encoding):
    content = (first_line + text + first_line).encode(encoding)
    assert above_carets(report(Sizes, write(name, content))) == underlined


@pytest.mark.parametrize("value", ["(hunter22, 1)", "(1, [hunter22])", '"(1,\\thunter22)"', "({a=hunter22},)"])
def test_an_item_of_a_secret_inline_list_is_not_shown(write, value):
    @dataclass
    class Locked:
        pins: Annotated[tuple[int, ...], setpoint.Secret] = ()

    assert "hunter" not in report(Locked, write("a.yaml", f"pins: {value}"))
