"""The full text of each diagnostic that reading files and flags gives."""

from dataclasses import dataclass, field

import pytest

import setpoint


@dataclass
class Train:
    lr: float = 0.1
    amp: bool = False
    name: str = ""
    tags: list[str] = field(default_factory=list)


def shown(schema, words, **options):
    try:
        return "\n\n".join(map(str, setpoint.load(setpoint.Resolved[schema], overrides=words, **options).warnings))
    except setpoint.ConfigError as error:
        return str(error)


# fmt: off
FILES = [
    ("a.yaml", 'a:\n\tb: 1', """\
error[syntax]: a tab is used for indentation
 --> a.yaml:2:1
2 |     b: 1
  | ^^^^
help: YAML indents with spaces only
"""),
    ("a.yaml", 'a: b: c', """\
error[syntax]: not valid YAML: mapping values are not allowed in this context
 --> a.yaml:1:5
1 | a: b: c
  |     ^
help: check the indentation here and above; text that holds `: ` needs quotes
"""),
    ("a.yaml", 'a: [1, 2\nb: 1', """\
error[syntax]: not valid YAML: did not find expected ',' or ']'
 --> a.yaml:2:2
2 | b: 1
  |  ^
  while parsing a flow sequence that starts on line 1
help: close the bracket; inside brackets, text that holds `{`, `[` or `: ` needs quotes
"""),
    ("a.yaml", 'a: "x', """\
error[syntax]: not valid YAML: found unexpected end of stream
 --> a.yaml:1:6
1 | a: "x
  |      ^
help: close the quote
"""),
    ("a.yaml", 'a: 1\nb\nc: 1', """\
error[syntax]: not valid YAML: could not find expected ':'
 --> a.yaml:2:1
2 | b
  | ^
help: a key needs a colon, and a space after it
"""),
    ("a.yaml", 'a: \x01', """\
error[syntax]: the file has a control character, U+0001
 --> a.yaml:1:4
1 | a: \\x01
  |    ^^^^
"""),
    ("a.yaml", 'a: 1\n---\na: 2', """\
error[syntax]: a config file holds one document
 --> a.yaml:3:1
3 | a: 2
  | ^
help: remove the `---` above
"""),
    ("a.yaml", '- a', """\
error[syntax]: a config file must hold keys with values
 --> a.yaml:1:1
1 | - a
  | ^
help: write each setting as `key: value`, with a space after the colon
"""),
    ("a.yaml", '[a]: 1', """\
error[syntax]: a key must be plain text
 --> a.yaml:1:1
1 | [a]: 1
  | ^^^
help: if this is text, put it in quotes
"""),
    ("a.yaml", 'a: *b', """\
error[syntax]: this alias names no anchor that comes before it in the file
 --> a.yaml:1:4
1 | a: *b
  |    ^
help: text that starts with `*` needs quotes
"""),
    ("a.yaml", 'a: &a [*a]', """\
error[cycle]: this alias stands inside the value that it names
 --> a.yaml:1:8
1 | a: &a [*a]
  |        ^
"""),
    ("a.yaml", '<<: 1', """\
error[syntax]: `<<` takes a mapping, or a list of mappings
 --> a.yaml:1:5
1 | <<: 1
  |     ^
"""),
    ("a.yaml", '<<: {a: 1}\n<<: {b: 1}', """\
error[duplicate-key]: `<<` is set twice
 --> a.yaml:2:1
2 | <<: {b: 1}
  | ^^
  first set at a.yaml:1:1
help: merge several with `<<: [*a, *b]`; the first wins
"""),
    ("a.yaml", 'a:\xa01\nb: 2', """\
error[syntax]: a no-break or other unusual space stands where YAML needs a plain one
 --> a.yaml:1:1
1 | a:\\xa01
  | ^
help: type the space again, or quote the text to keep it

error[syntax]: not valid YAML: mapping values are not allowed in this context
 --> a.yaml:2:2
2 | b: 2
  |  ^
help: line 1 has a no-break space; type it again as a plain space
"""),
    ("a.yaml", 'a: “x”', """\
error[syntax]: curly quotes do not quote in YAML; they would become part of the value
 --> a.yaml:1:4
1 | a: “x”
  |    ^^^
help: use straight quotes (") instead, or around them to keep them
"""),
    ("a.yaml", 'a:\n\xa0\xa0b: 1', """\
error[syntax]: a no-break or other unusual space stands where YAML needs a plain one
 --> a.yaml:2:1
2 | \\xa0\\xa0b: 1
  | ^^^^^^^^^
help: type the space again, or quote the text to keep it
"""),
    ("a.yaml", 'a: 1\nb:\xa02\nc: 3', """\
error[syntax]: not valid YAML: could not find expected ':'
 --> a.yaml:2:1
2 | b:\\xa02
  | ^
help: line 2 has a no-break space; type it again as a plain space
"""),
    ("a.yaml", 'a: 1\na: 2', """\
error[duplicate-key]: `a` is set twice
 --> a.yaml:2:1
2 | a: 2
  | ^
  first set at a.yaml:1:1
help: remove the one that is not meant
"""),
    ("a.yaml", 'a: 1\na: 1', """\
warning[duplicate-key]: `a` is set twice, to the same value
 --> a.yaml:2:1
2 | a: 1
  | ^
  first set at a.yaml:1:1
help: remove one
"""),
    ("a.yaml", '_delete_: 1', """\
error[invalid-value]: `_delete_` expects `true` or `false`
 --> a.yaml:1:11
1 | _delete_: 1
  |           ^
"""),
    ("a.yaml", '_base_: {a: 1}', """\
error[bad-base]: `_base_` takes a file name, or a list of them
 --> a.yaml:1:9
1 | _base_: {a: 1}
  |         ^^^^^^
"""),
    ("a.yaml", '_BASE:\n_BASE_RUN:', """\
error[bad-base]: `_BASE` cannot stand beside `_BASE_RUN`
 --> a.yaml:1:1
1 | _BASE:
  | ^^^^^
help: list all the files under one key, in order
"""),
    ("a.yaml", '_base_: a.yaml', """\
error[cycle]: these files inherit from each other
 --> a.yaml:1:9
1 | _base_: a.yaml
  |         ^^^^^^
  a.yaml -> a.yaml
help: remove one of the links
"""),
    ("a.yaml", '_base_: bas.yaml', """\
error[missing-file]: there is no file `bas.yaml`
 --> a.yaml:1:9
1 | _base_: bas.yaml
  |         ^^^^^^^^
help: did you mean `base.yaml`?
"""),
    ("a.yaml", '_base_: x/b.yaml', """\
error[missing-file]: there is no file `x/b.yaml`
 --> a.yaml:1:9
1 | _base_: x/b.yaml
  |         ^^^^^^^^
help: there is no folder `x` either
"""),
    ("a.yaml", b'a: 1\nb: caf\xe9', """\
error[bad-encoding]: `a.yaml` is not UTF-8 text
 --> a.yaml:2:7
2 | b: caf�
  |       ^
help: save it as UTF-8
"""),
    ("a.json", '{"a": 1 /* b */}', """\
error[syntax]: not valid JSON: expecting ',' delimiter
 --> a.json:1:9
1 | {"a": 1 /* b */}
  |         ^
help: JSON has no comments; YAML does
"""),
    ("a.json", '{"a": True}', """\
error[syntax]: not valid JSON: expecting value
 --> a.json:1:7
1 | {"a": True}
  |       ^
help: JSON writes `true`, `false` and `null`
"""),
    ("a.toml", 'a = b', """\
error[syntax]: not valid TOML: invalid value
 --> a.toml:1:5
1 | a = b
  |     ^
help: in TOML, text needs quotes
"""),
    ("a.toml", 'a = 1\rb = 2', """\
error[syntax]: not valid TOML: expected newline or end of document after a statement
 --> a.toml:1:6
1 | a = 1
  |      ^
help: TOML needs LF or CRLF line endings, and this file has bare CR
"""),
    ("a.toml", 'a = “b”', """\
error[syntax]: not valid TOML: invalid value
 --> a.toml:1:5
1 | a = “b”
  |     ^
help: TOML needs straight quotes (")
"""),
    ("a.toml", 'a = 1\na = 2', """\
error[syntax]: not valid TOML: cannot overwrite a value
 --> a.toml:2:1
2 | a = 2
  | ^
  first set at a.toml:1:1
help: TOML allows a key or a table only once; remove the one that is not meant
"""),
    ("a.ini", 'a=1', """\
error[unreadable-file]: the format of `a.ini` is unknown
 --> a.ini
help: a config file's name ends in `.yaml`, `.yml`, `.json` or `.toml`
"""),
]
FLAGS = [
    (Train, "--lr", """\
error[bad-argument]: `--lr` needs a value
 --> flag --lr
help: write `--lr=VALUE`
"""),
    (Train, "--tags", """\
error[bad-argument]: `--tags` needs a value
 --> flag --tags
help: for an empty list, write `--tags=[]`
"""),
    (Train, "--config", """\
error[bad-argument]: `--config` needs a file
 --> flag --config
"""),
    (Train, "--no-amp=1", """\
error[bad-argument]: `--no-amp` takes no value
 --> flag --no-amp
help: write `--no-amp` alone
"""),
    (Train, "--a..b=1", """\
error[bad-argument]: `--a..b` is not a key
 --> command line
help: write `--section.field=value`
"""),
    (Train, "-lr 1", """\
error[bad-argument]: `-lr` is not a config file, a preset, a flag or a `key=value`
 --> command line
help: a flag starts with two plain dashes: `--lr`
"""),
    (Train, "lr 1", """\
error[bad-argument]: `lr` is not a config file, a preset, a flag or a `key=value`
 --> command line
help: to set the field, write `--lr=VALUE`
"""),
    (Train, "smal", """\
error[bad-argument]: `smal` is not a config file, a preset, a flag or a `key=value`
 --> command line
help: did you mean the preset `small`?
"""),
    (Train, "word", """\
error[bad-argument]: `word` is not a config file, a preset, a flag or a `key=value`
 --> command line
help: the presets are `small`
"""),
    (Train, "--tags a base.yaml", """\
error[bad-argument]: `base.yaml` could be an item of `--tags` or a config file
 --> flag --tags
help: for a config file write `--config base.yaml`, and for an item `--tags=a,base.yaml`
"""),
    (Train, "lr+=1", """\
error[bad-argument]: `lr` is not a list, so `+=` cannot add to it
 --> flag lr+
help: use `=`
"""),
    (Train, "lr.x=1", """\
error[unknown-key]: `lr` holds a single value, so it has no `x`
 --> flag lr.x
help: set `lr` as a whole
"""),
    (Train, "tags.0=a", """\
error[unknown-key]: the list `tags` has no item `0`
 --> flag tags.0
help: it is empty; `tags+=VALUE` adds one
"""),
    (Train, "~lrr", """\
error[unknown-key]: there is no `lrr` to remove
 --> flag ~lrr
help: did you mean `lr`?
"""),
    (dict, "base.yaml lrr=1", """\
error[unknown-key]: no file sets `lrr`
 --> flag lrr
help: did you mean `lr`? If not, to add the key, write `+lrr=...`
"""),
    (dict, "base.yaml --lr", """\
error[bad-argument]: `lr` is not a bool, so it needs a value
 --> flag --lr
help: write `--lr=VALUE`
"""),
    (dict, "base.yaml --amp base.yaml", """\
error[bad-argument]: `amp` is a bool, but is given the file `base.yaml`
 --> flag --amp
help: write `--amp=true base.yaml`
"""),
]
# fmt: on


@pytest.fixture(autouse=True)
def base(write):
    write("base.yaml", "lr: 1\namp: false")


@pytest.mark.parametrize(("name", "content", "expected"), FILES, ids=[repr(case[1]) for case in FILES])
def test_files(write, name, content, expected):
    assert shown(dict, [write(name, content)]) + "\n" == expected


@pytest.mark.parametrize(("schema", "line", "expected"), FLAGS, ids=[case[1] for case in FLAGS])
def test_flags(schema, line, expected):
    assert shown(schema, line.split(), presets={"small": {}}) + "\n" == expected
