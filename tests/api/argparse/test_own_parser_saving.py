"""What is saved of a parser's Namespace, and what a function gets of it."""

import copy
import json
import pickle
from pathlib import Path

import pytest
from own_parsers import parser_of, trainers_parser
from reports import report

import setpoint


@pytest.fixture
def parser():
    return trainers_parser()


def test_save_has_what_the_program_changed_and_what_an_action_set_beside_its_own_attribute(parser, write):
    args = setpoint.cli(parser, ["--small", "--options", "a=1"])
    args.lr = 0.5
    expected = copy.copy(args)
    args.rank = 3
    setpoint.save(args, "saved.yaml")
    assert setpoint.load(parser, "saved.yaml") == expected


def test_save_has_the_loaded_value_of_what_the_program_has_converted_or_deleted(write):
    parser = parser_of(("--out", {}), ("--lr", {"type": float}), ("--optim.eps", {"type": float, "default": 1.0}))
    parser.add_argument("--gpus", default="0,1")
    args = setpoint.cli(parser, ["--out", "a/", "--lr", "5"])
    expected = copy.copy(args)
    args.out, args.gpus = Path(args.out), [0, 1]
    del args.lr
    for saved in (args, expected):
        assert setpoint.load(parser, write("saved.yaml", setpoint.dump(saved))) == expected


@pytest.mark.parametrize(
    ("keywords", "word", "changed", "saved"),
    [
        ({"type": lambda word: word if word == "random" else int(word)}, "random", 1234, 1234),
        ({"default": 100}, "50", 50000, "50"),
        ({"default": False}, "True", True, "True"),
        ({}, "0,1,2,3", 4, "0,1,2,3"),
        ({"nargs": "?", "const": True, "default": False}, "x.pt", False, False),
        ({"choices": ["fp16", "fp32"]}, "fp16", 16, "fp16"),
        ({}, "on", True, "on"),
    ],
)
def test_save_has_a_change_to_a_text_if_the_argument_can_give_it(keywords, word, changed, saved, write):
    parser = parser_of(("--x", keywords))
    args = setpoint.cli(parser, ["--x", word])
    args.x = changed
    assert setpoint.load(parser, write("saved.yaml", setpoint.dump(args))).x == saved


def test_a_type_that_reads_its_default_file_is_saved_as_the_name(write):
    def read(name):
        with open(name) as file:
            return json.load(file)

    parser = parser_of(("--site", {"type": read, "default": write("site.json", '{"password": "swordfish", "a": 1}')}))
    args = setpoint.cli(parser, [])
    assert setpoint.dump(args) == "site: site.json\n"
    assert setpoint.load(parser, write("saved.yaml", setpoint.dump(args))) == args


def test_save_has_a_list_that_the_program_changed_in_place(write):
    parser = parser_of(("--x", {"type": lambda word: list(map(Path, word.split(",")))}))
    args = setpoint.cli(parser, ["--x", "a,b"])
    args.x.append(Path("c"))
    assert setpoint.load(parser, write("saved.yaml", setpoint.dump(args))) == args


def test_a_flags_mapping_is_saved_without_its_defaults_keys(write):
    parser = parser_of(("--x", {"type": json.loads, "default": '{"a": 1}'}))
    saved = setpoint.dump(setpoint.cli(parser, ["--x", '{"b": 2}']))
    assert setpoint.load(parser, write("saved.yaml", saved)).x == {"b": 2}


def test_a_flag_that_names_a_credential_is_secret_whatever_its_attribute_and_is_asked_for_again(write):
    parser = parser_of(("--api-key", {"dest": "tracker"}), ("--hub-token", {}))
    saved = setpoint.dump(setpoint.cli(parser, ["--api-key", "swordfish", "--hub-token", "hunter"]))
    assert "swordfish" not in saved
    assert "pass `--hub-token`" in report(parser, write("saved.yaml", saved))


@pytest.mark.parametrize(
    "line",
    [
        ["--token", "Zq8x31kPw0vLm72RtY5nB4"],
        ["LOGGER.TOKEN", "Zq8x31kPw0vLm72RtY5nB4"],
        ["DB.PASSWORD", "Summer.Rain42"],
        ["chat.api_key", "a3f9c1d27b6e4f08a3f9c1d27b6e4f08.xk29lmqp7rty5nb4"],
    ],
)
def test_a_credential_is_told_by_the_word_before_it(line):
    parser = parser_of(("--token", {"dest": "hub"}), ("opts", {"nargs": "*"}))
    saved = setpoint.dump(setpoint.cli(parser, line))
    assert line[1] not in saved
    assert "<secret-left-out>" in saved


def test_a_files_credential_is_told_by_the_flag_of_its_key(write):
    args = setpoint.load(parser_of(("--auth", {"dest": "login"})), write("a.yaml", "login: Zq8x31kPw0vLm72RtY5nB4"))
    assert setpoint.dump(args) == '# Secrets left out: `login`\nlogin: "<secret-left-out>"\n'


def test_a_flag_tells_of_its_own_key_alone(write):
    parser = parser_of(("--api-key", {"dest": "key"}), ("--column", {"dest": "data.key"}))
    parser.add_argument("--token", dest="tokenizer")
    args = setpoint.cli(parser, ["--column", "label", "--token", "gpt2-medium"])
    assert setpoint.load(parser, write("saved.yaml", setpoint.dump(args))) == args


def test_a_credential_in_json_text_is_left_out():
    saved = setpoint.dump(setpoint.cli(parser_of(("--db", {})), ["--db", '{"user":"me","password":"swordfish"}']))
    assert "swordfish" not in saved
    assert "me" in saved


def test_values_that_only_sound_like_credentials_are_saved(write):
    parser = parser_of(("--token", {"dest": "separator"}), ("--layers", {"nargs": "+"}))
    args = setpoint.cli(
        parser, ["--token", "<eos>", "--layers", "embed.token", "backbone.layer4.conv1", "db.password", "db.user"]
    )
    assert setpoint.load(parser, write("saved.yaml", setpoint.dump(args))) == args


def test_secrets_stay_out_of_what_is_saved_even_from_a_copy(write):
    parser = parser_of(("--key", {}), ("--hf-token", {}), ("--headers", {"type": json.loads}))
    line = [
        "--key",
        "hunter2hunter2",
        "--hf-token",
        "Zq8x31kPw0vLm72RtY5nB4",
        "--headers",
        '{"password": "swordfish99"}',
    ]
    args = setpoint.cli(parser, line, secrets=["key"])
    for text in (setpoint.dump(args), setpoint.dump(copy.deepcopy(args)), str(setpoint.to_dict(args))):
        assert not any(secret in text for secret in ("hunter2", "Zq8x31kPw0vLm72RtY5nB4", "swordfish"))


def test_a_resolved_of_a_parser_can_be_pickled(parser):
    run = pickle.loads(pickle.dumps(setpoint.cli(setpoint.Resolved[parser], ["-b", "4"])))
    assert (run.value.batch_size, str(run.history("batch_size")[-1].origin)) == (4, "flag -b")


def test_a_function_may_ask_for_the_parsers_namespace(parser):
    def main(args: parser):
        return args.batch_size

    assert setpoint.cli(main, ["-b3"]) == 3
    assert setpoint.cli({"train": parser}, ["train", "-b5"]).batch_size == 5


def test_a_file_before_a_commands_name_is_none_of_its_bare_words(parser, write):
    args = setpoint.cli({"train": parser}, [write("a.yaml", "depth: 3"), "train", "b.yaml"])
    assert (args.depth, args.data) == (3, "b.yaml")
