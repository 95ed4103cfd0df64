"""Flags that a field declares: by `argparse_meta`, or as further flags and positional arguments."""

import argparse
import enum
import json
import pickle
import re
import subprocess
import sys
from dataclasses import dataclass, field, make_dataclass
from pathlib import Path
from typing import Annotated, Literal

import pytest

from setpoint import ConfigError, Resolved, Secret, add_arguments, from_namespace, load
from setpoint.schema.codecs.basic import BOOL, INT, STR
from setpoint.schema.sections import Field, Section
from setpoint.schema.shapes import Items


def flag(value, /, **keywords):
    return field(default=value, metadata={"argparse_meta": keywords})


def parser_for(schema, **options):
    parser = argparse.ArgumentParser()
    add_arguments(parser, schema, **{"flat": True} | options)
    return parser


def one_field(kind, value, /, **keywords):
    return make_dataclass("One", [("x", kind, flag(value, **keywords))])


class Scope(enum.Enum):
    none = 1
    layer = 2


@dataclass
class Model:
    eps: float = flag(1e-5, arg_names=["--norm-epsilon", "-e"], metavar="E", help="Now %(default)s.")
    tied: bool = flag(True, arg_names=["--untied"])
    record: bool = flag(False, arg_names=["--trace"], dest="trace")
    depth: int = flag(12, default=None)
    groups: int | None = flag(None, default=1)
    pin_memory: bool = True


def test_the_namespace_has_the_declared_names_and_defaults():
    args = parser_for(Model).parse_args([])
    assert vars(args) == {"eps": 1e-5, "tied": True, "trace": False, "depth": None, "groups": 1, "pin_memory": True}
    assert from_namespace(Model, args) == Model(groups=1)


@pytest.mark.parametrize("words", ["", "-e 0.5 --untied --trace --depth 3 --groups 2 --disable-pin-memory"])
def test_a_pickle_or_a_namespace_made_by_hand_gives_the_same_config(words):
    args = parser_for(Model).parse_args(words.split())
    wanted = Model(0.5, False, True, 3, 2, False) if words else Model(groups=1)
    stored = pickle.loads(pickle.dumps(args))
    assert vars(stored) == vars(args)
    assert from_namespace(Model, args) == from_namespace(Model, stored) == wanted


def test_the_usual_flags_stay_as_hidden_spellings():
    args, rest = parser_for(Model).parse_known_args(["--eps=1", "--no-tied", "--record", "--norm=2"])
    assert (args.eps, args.tied, args.trace, rest) == (1.0, False, True, ["--norm=2"])


def test_help_has_the_declared_flags():
    text = " ".join(parser_for(Model).format_help().split())
    assert re.search(r"--norm-epsilon( E)?, -e E Now 1e-05\. --untied \(default: true\)", text)
    assert not re.search("--disable|--eps|--record", text)


@pytest.mark.parametrize("about", ["Mine.", "Now %(default)s, %(default)r.", "Now %(default)d."])
@pytest.mark.parametrize("more", [{}, {"type": str}, {"default": "hunter2hunter2"}])
def test_a_declared_help_shows_no_secret(about, more, monkeypatch):
    monkeypatch.setenv("T_PHRASE", "hunter2hunter2")
    monkeypatch.setenv("T_URL", "postgres://me:hunter2hunter2@db/runs")
    fields = [
        ("phrase", Annotated[str, Secret], flag("", help=about, **more)),
        ("pin", str, flag("hunter2hunter2", help=about, **more)),
        ("api_token", str, flag("hf_hunter2hunter2abcdefghijklmnopqrstuv", help=about, **more)),
        ("url", str, flag("", help=about)),
    ]
    parser = argparse.ArgumentParser(formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add_arguments(parser, make_dataclass("Hub", fields), env_prefix="T_", secrets=["pin"])
    assert "hunter2" not in parser.format_help()


@pytest.mark.parametrize(
    ("keywords", "text"),
    [
        ({"default": 24}, "(default: 24)"),
        ({"default": None}, "(default: null)"),
        ({"default": argparse.SUPPRESS}, "(default: 12)"),
        ({"required": True}, "(required)"),
        ({"help": "9%% of %(metavar)s."}, "9% of INT. (default: 12)"),
        ({"help": "%(default)03d%%", "default": 24}, "024%"),
    ],
)
def test_help_has_the_declared_default(keywords, text):
    assert " ".join(parser_for(one_field(int, 12, **keywords)).format_help().split()).endswith(f"--x INT {text}")


def pickled(args):
    return pickle.loads(pickle.dumps(args))


@dataclass
class Widths:
    optional: "int | None" = flag(3, default=None)
    plain: "int" = flag(4, default=None)


@pytest.mark.parametrize(
    ("words", "wanted"),
    [("", Widths()), ("--optional null --plain null", Widths(None, None)), ("--optional 1 --plain 2", Widths(1, 2))],
)
def test_a_pickle_tells_null_from_a_flag_that_was_left_out(words, wanted):
    args = parser_for(Widths).parse_args(words.split())
    assert from_namespace(Widths, args) == from_namespace(Widths, pickled(pickled(args))) == wanted


def test_and_from_what_the_program_did_since():
    left_out, given = (parser_for(Widths).parse_args(words) for words in ([], ["--optional=1", "--plain=2"]))
    left_out.optional, given.optional, given.plain = 5, None, None
    assert from_namespace(Widths, pickled(left_out)) == from_namespace(Widths, left_out) == Widths(5, 4)
    assert from_namespace(Widths, pickled(given)) == from_namespace(Widths, given) == Widths(None, None)


def test_and_from_the_none_of_the_parsers_own_flag():
    schema, parser = make_dataclass("Run", [("width", int | None, 3)]), argparse.ArgumentParser()
    parser.add_argument("--width", type=int)
    add_arguments(parser, schema)
    assert from_namespace(schema, pickled(parser.parse_args([]))) == schema(3)


def test_without_a_note_the_annotation_says_whether_none_is_a_value():
    assert from_namespace(Widths, argparse.Namespace(optional=None, plain=None)) == Widths(None, 4)


@pytest.mark.parametrize("section", [Model, Widths])
def test_declared_defaults_in_a_pickle_make_no_optional_section(section):
    schema = make_dataclass("Run", [("model", section | None, None)])
    assert from_namespace(schema, pickled(parser_for(schema).parse_args([]))).model is None


@pytest.mark.parametrize("flat", [True, False])
def test_a_dest_cannot_be_another_fields_name(flat):
    with pytest.raises(ConfigError, match="`a` and `b` have one flat name, `b`"):
        parser_for(make_dataclass("Two", [("a", int, flag(1, dest="b")), ("b", int, 1)]), flat=flat)


@pytest.mark.parametrize(
    ("schema", "good", "value", "bad"),
    [
        (one_field(str, "", choices=["a", "b"]), "b", "b", "z"),
        (one_field(str, "", choices=["a", "b"]), "''", "", "z"),
        (one_field(list[int] | None, None, choices=range(3)), "[1, 2]", [1, 2], "[1, 3]"),
        (one_field(Scope | None, None, type=str, choices=["layer"]), "layer", Scope.layer, "1"),
        (one_field(Path | None, None, choices=["a"]), "a", Path("a"), "z"),
    ],
)
def test_choices_hold_for_files_and_variables(schema, good, value, bad, write, monkeypatch, capsys):
    parser = parser_for(schema, config=True)
    assert from_namespace(schema, parser.parse_args(["--cfg", write("a.yaml", f"x: {good}")])).x == value
    with pytest.raises(SystemExit, match="2"):
        parser.parse_args(["--cfg", write("b.yaml", f"x: {bad}")])
    assert re.search(r"`x` expects `.*\n --> b.yaml:1", capsys.readouterr().err)
    monkeypatch.setenv("T_X", bad)
    with pytest.raises(ConfigError, match="`x` expects"):
        from_namespace(schema, parser_for(schema, env_prefix="T_").parse_args([]))


def test_a_file_or_a_variable_fills_a_required_flag(write, monkeypatch, capsys):
    schema = one_field(int, 3, required=True)
    parser = parser_for(schema, config=True)
    assert [parser.parse_args(words).x for words in (["--cfg", write("a.yaml", "x: 5")], ["--x=3"])] == [5, 3]
    for words in ([], ["--cfg", write("b.yaml", "{}")]):
        with pytest.raises(SystemExit, match="2"):
            parser.parse_args(words)
        assert "required: --x" in capsys.readouterr().err
    monkeypatch.setenv("T_X", "6")
    assert parser_for(schema, env_prefix="T_").parse_args([]).x == 6


def test_files_and_variables_lie_over_a_declared_default(write, monkeypatch):
    monkeypatch.setenv("T_GROUPS", "4")
    args = parser_for(Model, config=True, env_prefix="T_").parse_args(
        ["--cfg", write("a.yaml", "depth: 2\nrecord: true")]
    )
    assert (args.depth, args.groups, args.trace) == (2, 4, True)
    assert from_namespace(Resolved[Model], args).history("record")[-1].origin.source == "a.yaml"


def test_set_defaults_lies_over_a_declared_default():
    parser = parser_for(Model)
    parser.set_defaults(depth=5, groups=6)
    args = parser.parse_args([])
    assert (args.depth, args.groups, from_namespace(Model, args)) == (5, 6, Model(depth=5, groups=6))


def test_a_declared_default_waits_for_its_optional_section(write):
    schema = make_dataclass("Run", [("model", Model | None, None)])
    parser = parser_for(schema, config=True)
    lines = [[], ["--depth=3"], ["--cfg", write("a.yaml", "model: {depth: 3}")], ["--groups=2"]]
    parses = [parser.parse_args(words) for words in lines]
    assert [args.groups for args in parses] == [1, 1, 1, 2]
    configs = [from_namespace(schema, args).model for args in parses]
    assert configs == [None, Model(depth=3, groups=1), Model(depth=3, groups=1), Model(groups=2)]


def test_a_field_whose_flag_defaults_to_none_takes_null(write):
    assert load(Model, write("a.yaml", "depth: null")).depth is None


def test_a_suppressed_default_leaves_the_attribute_out():
    schema = one_field(int, 3, default=argparse.SUPPRESS)
    absent, given = (parser_for(schema).parse_args(words) for words in ([], ["--x=4"]))
    assert (vars(absent), vars(given)) == ({}, {"x": 4})
    assert "--x INT" in parser_for(schema).format_help()
    assert (from_namespace(schema, absent).x, from_namespace(schema, given).x) == (3, 4)


class Doubled(argparse.Action):
    def __call__(self, parser, namespace, values, option_string=None):
        setattr(namespace, self.dest, values * 2)


@pytest.mark.parametrize(
    ("schema", "words", "stored", "value"),
    [
        (one_field(list[int] | None, None, nargs=3), "--x 1 2 3", [1, 2, 3], [1, 2, 3]),
        (one_field(tuple[int, ...], (), nargs="*"), "--x 1 2", [1, 2], (1, 2)),
        (one_field(list[int] | None, None, action="append"), "--x 1 --x 2", [1, 2], [1, 2]),
        (one_field(list[list[int]] | None, None, action="append"), "--x 1 2 --x 3", [[1, 2], [3]], [[1, 2], [3]]),
        (one_field(list[int] | None, None, action="extend"), "--x 1 2 --x 3", [1, 2, 3], [1, 2, 3]),
        (one_field(int, 0, action="count", arg_names=["-v"]), "-vvv", 3, 3),
        (one_field(int, 0, action="store_const", const=7), "--x", 7, 7),
        (one_field(int, 0, nargs="?", const=7), "--x", 7, 7),
        (one_field(int, 0, action=Doubled), "--x 4", 8, 8),
        (one_field(bool, True, action=argparse.BooleanOptionalAction), "--no-x", False, False),
        (one_field(bool, True, required=False), "--disable-x", False, False),
        (one_field(bool, False, type=lambda text: text == "si"), "--x si", True, True),
        (one_field(dict | None, None, type=json.loads), '--x {"a":1}', {"a": 1}, {"a": 1}),
        (one_field(Scope | None, None, type=str, choices=["none", "layer"]), "--x layer", "layer", Scope.layer),
        (one_field(Path | None, None, type=Path, default="out"), "", Path("out"), Path("out")),
        (one_field(int, 5, choices=range(9)), "", 5, 5),
    ],
)
def test_argparse_reads_the_words_as_its_keywords_say(schema, words, stored, value):
    args = parser_for(schema).parse_args(words.split())
    assert vars(args) == {"x": stored}
    assert from_namespace(schema, args).x == value


@pytest.mark.parametrize(
    ("schema", "words", "complaint"),
    [
        (one_field(list[int] | None, None, nargs=3), "--x 1 2", "expected 3 arguments"),
        (one_field(int, 0, choices=[1, 2]), "--x 3", "invalid choice"),
        (one_field(int, 0, required=True), "", "required: --x"),
        (one_field(int, 0, required=True), "--x hunter2", "--x: expects an int\n"),
    ],
)
def test_argparse_refuses_what_its_keywords_forbid(schema, words, complaint, capsys):
    with pytest.raises(SystemExit, match="2"):
        parser_for(schema).parse_args(words.split())
    assert complaint in capsys.readouterr().err


def test_a_file_lies_below_a_flag_that_argparse_reads(write):
    parser, file = parser_for(one_field(int, 1, type=int), config=True), write("a.yaml", "x: 2")
    assert [parser.parse_args(words).x for words in (["--cfg", file], ["--x=1", "--cfg", file])] == [2, 1]


def test_a_stored_value_need_not_fit_until_the_config_is_made():
    schema = make_dataclass("Run", [("mode", Literal["new"], flag("new", choices=["new", "old"])), ("n", int, 0)])
    args = parser_for(schema).parse_args(["--mode=old", "--n=1"])
    assert vars(args) == {"mode": "old", "n": 1}
    with pytest.raises(ConfigError, match="`mode` expects `new`"):
        from_namespace(schema, args)
    args.mode = "new"
    assert from_namespace(schema, args) == schema("new", 1)


def test_nor_need_that_of_an_excluded_field():
    parser = parser_for(Model, exclude=["depth"])
    parser.add_argument("--depth")
    args = parser.parse_args(["--depth=auto", "--untied"])
    assert (args.depth, args.tied) == ("auto", False)
    with pytest.raises(ConfigError, match="`depth` expects an int"):
        from_namespace(Model, args)


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        (one_field(int, 0, narg=3), "argparse refuses the `argparse_meta` of `x`: .*narg"),
        (one_field(int, 0, arg_names=["x"]), "the `arg_names` of `x` must start with `-`"),
        (one_field(int, 0, arg_names=[1]), "the `arg_names` of `x` must start with `-`"),
        (one_field(int, 0, arg_names=None), "the `arg_names` of `x` must start with `-`"),
        (one_field(int, 0, dest=3), "the `dest` of `x` must be text"),
        (one_field(int, 0, help=3), "the `help` of `x` must be text"),
        (make_dataclass("Two", [("a", int, 0), ("b", int, flag(0, arg_names=["--a"]))]), "both have the flag `--a`"),
    ],
)
def test_a_wrong_declaration_names_its_field(schema, message):
    with pytest.raises(ValueError, match=message):
        parser_for(schema)


def test_a_section_goes_before_its_declared_names_unless_they_are_flat():
    debug = make_dataclass("Debug", [("record", bool, flag(False, arg_names=["--trace"], dest="trace"))])
    schema = make_dataclass("Run", [("encoder", debug), ("decoder", debug)])
    args = parser_for(schema, flat=False).parse_args(["--decoder.trace"])
    assert vars(args) == {"encoder.trace": False, "decoder.trace": True}
    assert from_namespace(schema, argparse.Namespace(**vars(args))) == schema(debug(), debug(True))
    assert from_namespace(schema, parser_for(schema).parse_args(["--trace"])) == schema(debug(True), debug(True))


def test_a_prefix_keeps_two_schemas_apart():
    schema, parser = make_dataclass("Logits", [("top_k", int, 1), ("cache", bool, True)]), argparse.ArgumentParser()
    parser.add_argument("--top-k", type=int, default=9)
    add_arguments(parser, schema, flat=True, prefix="teacher")
    args = parser.parse_args(["--teacher-top-k=4", "--disable-teacher-cache"])
    assert vars(args) == {"top_k": 9, "teacher_top_k": 4, "teacher_cache": False}
    assert from_namespace(schema, args) == from_namespace(schema, pickle.loads(pickle.dumps(args))) == schema(4, False)


@dataclass
class Rate:
    lr: float = 1.0


@pytest.mark.parametrize("stored", [lambda args: args, pickled])
def test_a_prefix_picks_one_config_of_a_schema(stored):
    parser = parser_for(Rate, prefix="teacher")
    add_arguments(parser, Rate, prefix="student")
    with pytest.raises(ValueError, match='give `prefix="teacher"` or `prefix="student"`'):
        from_namespace(Rate, stored(parser.parse_args([])))
    add_arguments(parser, Rate)
    args = stored(parser.parse_args(["--teacher-lr=2", "--student-lr=3", "--lr=4"]))
    assert [from_namespace(Rate, args, prefix=each).lr for each in ("teacher", "student", "", None)] == [2, 3, 4, 4]
    assert vars(from_namespace(Rate, args, prefix="student", leftovers=True)[1]) == {"teacher_lr": 2, "lr": 4}
    with pytest.raises(ValueError, match='give `prefix="teacher"`'):
        from_namespace(Rate, args, prefix="techer")


def test_a_subcommands_prefix_keeps_its_config_apart():
    parser = parser_for(Rate)
    add_arguments(parser.add_subparsers().add_parser("distil"), Rate, prefix="teacher")
    args = parser.parse_args(["--lr=4", "distil", "--teacher-lr=2"])
    assert (from_namespace(Rate, args), from_namespace(Rate, args, prefix="teacher")) == (Rate(4), Rate(2))


def test_a_prefix_works_on_a_namespace_made_by_hand():
    args = argparse.Namespace(teacher_lr=2.0, lr=4.0)
    assert (from_namespace(Rate, args), from_namespace(Rate, args, prefix="teacher")) == (Rate(4), Rate(2))
    with pytest.raises(ValueError, match="no setting with the prefix `techer`"):
        from_namespace(Rate, args, prefix="techer")


def test_the_parsers_own_declared_flag_sets_the_field():
    parser = argparse.ArgumentParser()
    parser.add_argument("--norm-epsilon", type=float)
    parser.add_argument("--untied", action="store_true")
    add_arguments(parser, Model)
    assert from_namespace(Model, parser.parse_args(["--norm-epsilon=2", "--untied"])) == Model(2.0, False, groups=1)
    assert from_namespace(Model, parser.parse_args(["-e", "3"])) == Model(3.0, groups=1)


@pytest.mark.parametrize("word", ["--disable-pin-memory", "--no_pin_memory", "--pin-memory"])
def test_a_hidden_spelling_gives_way_to_a_later_flag(word):
    parser = parser_for(Model)
    parser.add_argument_group("mine").add_argument(word, dest="mine", action="store_true")
    for each in (parser, argparse.ArgumentParser(parents=[parser], add_help=False)):
        args = each.parse_args([word])
        assert (args.mine, args.pin_memory) == (True, True)
    with pytest.raises(argparse.ArgumentError, match="conflicting"):
        parser.add_argument("--no-pin-memory")


def test_a_field_named_disable_x_keeps_its_flag():
    schema = make_dataclass("Run", [("jit", bool, True), ("disable_jit", bool, False)])
    assert vars(parser_for(schema).parse_args(["--disable-jit"])) == {"jit": True, "disable_jit": True}


def test_attrs_fields_declare_flags_too():
    attrs = pytest.importorskip("attrs")
    meta = {"argparse_meta": {"arg_names": ["--eps"]}}
    schema = attrs.make_class("Norm", {"term": attrs.field(default=0.1, type=float, metadata=meta)})
    assert from_namespace(schema, parser_for(schema).parse_args(["--eps=2"])).term == 2.0


@pytest.fixture
def copier():
    source, sizes = Field("source", STR), Field("sizes", Items("list[int]", list, INT), factory=list)
    batch, verbose = Field("batch_size", INT, 8, help="Rows."), Field("verbose", BOOL, False)
    source.is_positional = sizes.is_positional = True
    batch.flags, verbose.flags = ("-b", "--bs"), ("-v",)
    return Section("Copy", fields=[source, sizes, batch, verbose])


@pytest.mark.parametrize("words", ["-b 4", "-b4", "--bs=4", "--batch-size 4", "--batch_size 2 -b 4"])
def test_further_flags_set_the_field(copier, words):
    assert parser_for(copier).parse_args(words.split()).batch_size == 4


@pytest.mark.parametrize("words", ["a 1 2 -vb4", "-v a -b 4 1 2", "-b 4 -v a 1 2", "--sizes 1 2 --source a -v -b 4"])
def test_bare_words_fill_the_positional_fields_in_order(copier, words):
    args = parser_for(copier).parse_args(words.split())
    assert (
        vars(args) == from_namespace(copier, args) == {"source": "a", "sizes": [1, 2], "batch_size": 4, "verbose": True}
    )


def test_a_file_can_fill_a_positional_field(copier, write):
    parser, file = parser_for(copier, config=True), write("a.yaml", "source: b")
    assert [parser.parse_args(["--cfg", file, *words]).source for words in ([], ["c"])] == ["b", "c"]
    with pytest.raises(ConfigError, match="`source` is required"):
        from_namespace(copier, parser.parse_args([]))


def test_a_bad_bare_word_is_reported(copier, capsys):
    with pytest.raises(SystemExit, match="2"):
        parser_for(copier).parse_args(["a", "1", "x"])
    assert "`sizes.1` expects an int, but got `x`\n --> command line" in capsys.readouterr().err


def test_help_has_further_flags_and_positional_fields(copier):
    text = " ".join(parser_for(copier).format_help().split())
    assert re.search(r"--batch-size( INT)?, -b( INT)?, --bs INT Rows\.", text)
    assert "positional arguments: SOURCE (required) SIZES" in text
    assert "-v Turns verbose on." in text


def test_the_parser_keeps_a_short_flag_that_it_has(copier):
    parser = argparse.ArgumentParser()
    parser.add_argument("-b", dest="beta")
    parser.add_argument("--verbose", action="store_true")
    add_arguments(parser, copier)
    args = parser.parse_args(["-b", "x", "--bs=2", "-v"])
    assert (args.beta, args.batch_size, args.verbose) == ("x", 2, True)


def test_the_manual_page_runs(tmp_path):
    page = Path(__file__).parents[3] / "docs/guides/megatron.md"
    script = "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
    assert "assert" in script
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 0


def test_an_argparse_meta_that_is_no_dict():
    empty, wrong = (
        make_dataclass("One", [("x", int, field(default=1, metadata={"argparse_meta": meta}))]) for meta in (None, "x")
    )
    assert load(empty).x == load(wrong).x == parser_for(empty).parse_args([]).x == 1
    with pytest.raises(ValueError, match="the `argparse_meta` of `x` must be a dict"):
        parser_for(wrong)
