"""The words of a command against argparse's flags."""

import argparse
import random
import re
import shlex

import pytest

ARGUMENTS = [
    '"--steps", "-s", type=int',
    '"--step-size", type=float',
    '"--opt", choices=["adam", "sgd"]',
    '"--level", type=int, choices=[1, 2]',
    '"--betas", type=float, nargs=2',
    '"--tags", nargs="+"',
    '"--resume", nargs="?"',
    '"--fast", "-f", action="store_true"',
    '"--amp", action=argparse.BooleanOptionalAction',
    '"--note", action="append"',
    '"-lr", type=float',
]
FLAGS = ["--steps", "--step", "--step-s", "--opt", "--op", "--level", "--betas", "--tags", "--resume", "--fast"]
FLAGS += ["--no-amp", "--note", "--nothing", "--step_size", "-s", "-f", "-lr", "-x", "-s5"]
VALUES = ["1", "2", "-3", "0.5", "1e3", "adam", "lion", "a b", "--x=1 y"]


class Refusing(argparse.ArgumentParser):
    def error(self, message):
        raise ValueError(message)


@pytest.mark.parametrize("seed", range(12))
def test_against_argparse(write, refused, seed):
    """Where argparse stops at a value that is left out, nothing need be said."""
    chance = random.Random(seed)
    lines = [f"parser.add_argument({each})" for each in chance.sample(ARGUMENTS, 9)]
    if seed % 3 == 1:
        lines.append('parser.add_argument("rest", nargs=argparse.REMAINDER)')
    source = "\n".join([f"parser = argparse.ArgumentParser(allow_abbrev={seed % 4 != 0})", *lines])
    write("t.py", f"import argparse\n{source}\nparser.parse_args()")
    names = {"argparse": argparse, "Refusing": Refusing}
    exec(source.replace("argparse.ArgumentParser", "Refusing"), names)
    verdicts = {}
    for _ in range(150):
        words = []
        for flag in chance.sample(FLAGS, chance.randint(1, 2)):
            values = chance.choices(VALUES, k=chance.choice([0, 1, 1, 1, 1, 2]))
            is_joined = len(values) == 1 and flag.startswith("--") and chance.random() < 0.3
            words += [f"{flag}={values[0]}"] if is_joined else [flag, *values]
        try:
            names["parser"].parse_args(words)
            verdicts[shlex.join(words)] = ""
        except ValueError as error:
            # Newer Pythons take the next flag for a value that `nargs=2` lacks.
            is_left_out = re.search(r"--betas: invalid float value: '-[-a-z]\S*'", str(error))
            verdicts[shlex.join(words)] = "a value is left out" if is_left_out else str(error)
    ours = set(refused(*verdicts))
    assert [line for line in ours if not verdicts[line]] == []
    certain = [line for line, why in verdicts.items() if re.search(r"invalid|arguments: --n[\w-]*( |$)", why)]
    certain += [line for line, why in verdicts.items() if "ambiguous" in why and seed % 3 != 1]
    assert len(certain) > 10
    assert [line for line in certain if line not in ours] == []


def test_subcommands_and_positional_arguments(write, refused):
    write(
        "t.py",
        """
        import argparse
        shared = argparse.ArgumentParser(add_help=False)
        shared.add_argument("--seed")
        parser = argparse.ArgumentParser()
        parser.add_argument("--quiet", action="store_true")
        commands = parser.add_subparsers()
        fit = commands.add_parser("fit", aliases=["f"], parents=[shared])
        fit.add_argument("steps", type=int)
        commands.add_parser("test").add_argument("--beams")
        parser.parse_args()
        """,
    )
    wrong = ["fitt", "fit --beams 1", "fit ten", "test --quiet"]
    assert refused("--quiet f 5 --seed 1", "test --beams 2", "$COMMAND --any", "fit $N", *wrong) == wrong


@pytest.mark.parametrize(
    ("words", "is_wrong"),
    [
        *((f"--steps {value}", False) for value in ("N", "num_steps", "{1,2}", "<n>", "$N", "@n.txt")),
        *((f"--optimizer {value}", False) for value in ("NAME", "adam/sgd", "your_optimizer", "optimizer_name")),
        ("--compile and wait", False),
        ("--OPTION --your-flag", False),
        ("--steps 1e4", True),
        ("--optimizer lion", True),
        ("--optimizer ADMA", True),
        ("--compile True", True),
    ],
)
def test_on_a_page(program, found, words, is_wrong):
    assert len(found(f"```sh\npython train.py {words}\n```", "README.md")) == is_wrong


def test_messages(program, write, run, tmp_path):
    write("run.sh", "N=$(touch ran)\npython train.py --stesp $N --steps 1e4 \\\n  --optimizer adamw\n  --compile 1\n")
    done = run("check", ".")
    assert (done.returncode, done.stderr) == (1, "checked: 1 command\n1 file, 5 errors, 0 warnings\n")
    assert done.stdout == (
        "error[unknown-flag]: `train.py` has no flag `--stesp`\n"
        " --> run.sh:2:17\n"
        "2 | python train.py --stesp $N --steps 1e4 \\\n"
        "  |                 ^^^^^^^\n"
        "  declared at train.py:4\n"
        "help: did you mean `--steps`?\n\n"
        "error[invalid-value]: `--steps` expects an integer\n"
        " --> run.sh:2:36\n"
        "2 | python train.py --stesp $N --steps 1e4 \\\n"
        "  |                                    ^^^\n"
        "  declared at train.py:5\n"
        "help: write `10000`\n\n"
        "error[invalid-value]: `--optimizer` has no such choice\n"
        " --> run.sh:3:15\n"
        "3 |   --optimizer adamw\n"
        "  |               ^^^^^\n"
        "  declared at train.py:6\n"
        "help: did you mean `adam`?\n\n"
        "error[cut-command]: the command ends here, as the line has no backslash\n"
        " --> run.sh:3:19\n"
        "3 |   --optimizer adamw\n"
        "  |                   ^\n"
        "  line 4 is not a part of it\n"
        "help: end the line with ` \\`\n\n"
        "error[bad-command]: `--compile` takes no value\n"
        " --> run.sh:4:13\n"
        "4 |   --compile 1\n"
        "  |             ^\n"
        "  declared at train.py:7\n"
        "help: write `--compile` alone, or leave it out\n\n"
    )
    assert {path.name for path in tmp_path.iterdir()} == {"train.py", "run.sh"}
