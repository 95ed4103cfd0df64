"""Faults that people reported against other tools, each reduced to what its reporter wanted."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import Generic, Literal, TypedDict, TypeVar

import pytest

import setpoint

T = TypeVar("T")


class Reader:
    pass


class LocalReader(Reader):
    def __init__(self, split: str = "train", workers: int = 1):
        self.split, self.workers = split, workers


class RemoteReader(Reader):
    def __init__(self, split: str = "train", workers: int = 16):
        self.split, self.workers = split, workers


class Scale:
    def __init__(self, factor: float = 1.0):
        self.factor = factor

    def __call__(self, value):
        return value * self.factor


class Network:
    def __init__(self, rescale: Callable[[float], float] = Scale(0.5)):  # noqa: B008
        self.rescale = rescale


def compose(*overrides):
    return setpoint.load(dict, overrides=list(overrides), hydra="conf/config.yaml")


def statuses(run, name):
    done = run("examples", name, "--format", "json")
    assert done.stdout, done.stderr
    return [result["status"] for result in json.loads(done.stdout)["results"]]


def test_type_variable_used_again_by_a_subclass():
    """https://github.com/brentyi/tyro/pull/230"""

    @dataclass
    class Counted(Generic[T]):
        count: T

    @dataclass
    class Labelled(Counted[int], Generic[T]):
        label: T

    cfg = setpoint.load(Labelled[str], overrides=["count=7", "label=7"])
    assert (cfg.count, cfg.label) == (7, "7")


def test_help_keeps_the_members_of_a_union_of_tuples_apart(capsys):
    """https://github.com/brentyi/tyro/pull/309"""
    side = Literal["left", "right"]

    @dataclass
    class Pad:
        sides: tuple[side] | tuple[side, side] = ("left",)

    assert setpoint.cli(Pad, ["--sides", "right"]).sides == ("right",)
    assert setpoint.cli(Pad, ["--sides", "right", "left"]).sides == ("right", "left")
    with pytest.raises(SystemExit) as stop:
        setpoint.cli(Pad, ["--help", "sides"])
    assert stop.value.code == 0
    assert capsys.readouterr().out.count("right") == 3


def test_another_class_brings_its_own_defaults():
    """https://github.com/mauvilsa/jsonargparse/issues/460"""

    def main(reader: setpoint.Target[Reader] = setpoint.Target(LocalReader)):  # noqa: B008
        return reader.build()

    reader = setpoint.cli(main, ["--reader", "RemoteReader", "--reader.split", "dev"])
    assert (type(reader), reader.split, reader.workers) == (RemoteReader, "dev", 16)


def test_printed_config_with_a_callable_object_as_a_default(write, capsys):
    """https://github.com/mauvilsa/jsonargparse/issues/481"""

    @dataclass
    class Fit:
        model: setpoint.Target[Network]

    with pytest.raises(SystemExit) as stop:
        setpoint.cli(Fit, ["--model", f"{__name__}.Network", "--print-config"])
    assert stop.value.code == 0
    printed = write("printed.yaml", capsys.readouterr().out)
    assert setpoint.load(Fit, printed).model.build().rescale(8) == 4


def test_typed_dict_keeps_the_totality_of_each_base():
    """https://github.com/mauvilsa/jsonargparse/issues/596"""

    class Named(TypedDict):
        name: str

    class Sized(Named, total=False):
        size: int

    class Placed(Sized):
        rank: int

    @dataclass
    class Job:
        sized: Sized | None = None
        placed: Placed | None = None

    assert setpoint.load(Job, overrides=["placed={name: a, rank: 0}"]).placed == {"name": "a", "rank": 0}
    for word in ("sized={}", "sized={size: 2}"):
        with pytest.raises(setpoint.ConfigError, match="name"):
            setpoint.load(Job, overrides=[word])


def test_default_whose_post_init_turned_text_into_an_enum(write):
    """https://github.com/lebrice/SimpleParsing/issues/275"""

    class Every(str, Enum):
        NEVER = "no"
        STEP = "steps"

    @dataclass
    class Trainer:
        evaluate: Every | str = "no"
        seed: int = 0

        def __post_init__(self):
            self.evaluate = Every(self.evaluate)

    @dataclass
    class Job:
        trainer: Trainer = field(default_factory=lambda: Trainer("steps"))

    resolved = setpoint.cli(setpoint.Resolved[Job], ["--trainer.seed=3"])
    assert resolved.value.trainer.evaluate is Every.STEP
    setpoint.save(resolved, write("saved.yaml"))
    assert setpoint.load(Job, "saved.yaml") == Job(Trainer("steps", 3))


def test_optional_bool_that_is_not_given_stays_none():
    """https://github.com/huggingface/transformers/issues/7755"""

    @dataclass
    class Paths:
        output: str

    @dataclass
    class Ranking:
        maximize: bool | None = None
        quiet: bool | None = None

    _, ranking = setpoint.cli((Paths, Ranking), ["--quiet", "False", "--output", "123"])
    assert ranking.maximize is None
    assert ranking.quiet is False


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


def test_values_of_a_dict_named_by_a_relative_key(write):
    """https://github.com/omry/omegaconf/issues/942"""
    write(
        "conf/config.yaml",
        """
        data:
          sizes: {train: 80, dev: 20}
          names: "${oc.dict.keys: .sizes}"
          counts: "${oc.dict.values: .sizes}"
        """,
    )
    data = compose()["data"]
    assert (data["names"], data["counts"]) == (["train", "dev"], [80, 20])


def test_select_above_the_root_gives_its_default(write):
    """https://github.com/omry/omegaconf/pull/1303"""
    write("conf/config.yaml", "width: ${oc.select:..hidden,64}")
    assert compose() == {"width": 64}


def test_override_does_not_replace_an_appended_option_in_silence(write):
    """https://github.com/hydra-ecosystem/hydra/issues/3318"""
    write("conf/config.yaml", "defaults:\n  - override optim: sgd\n")
    write("conf/optim/sgd.yaml", "name: sgd")
    write("conf/optim/adam.yaml", "name: adam")
    with pytest.warns(match="this `override` replaces `.optim=adam` with `sgd`"):
        assert compose("+optim=adam") == {"optim": {"name": "sgd"}}
    assert compose("+optim=adam", "optim=adam") == {"optim": {"name": "adam"}}


def test_option_chosen_in_a_list_can_be_deleted(write):
    """https://github.com/hydra-ecosystem/hydra/issues/2843"""
    write("conf/config.yaml", "defaults:\n  - logger: [csv]\n  - _self_\nseed: 1\n")
    write("conf/logger/csv.yaml", "csv: {folder: logs}")
    assert compose("~logger=csv") == {"seed": 1}


def test_entry_that_is_both_optional_and_an_override_is_not_half_honoured(write):
    """https://github.com/hydra-ecosystem/hydra/issues/3405"""
    write("conf/config.yaml", "defaults:\n  - common\n  - optional override optim: absent\n")
    write("conf/common.yaml", "defaults:\n  - optim: sgd\n")
    write("conf/optim/sgd.yaml", "name: sgd")
    with pytest.raises(setpoint.ConfigError, match="`optional` has no effect on an `override`"):
        compose()


def test_python_config_names_its_base_with_a_variable(write):
    """https://github.com/open-mmlab/mmengine/issues/758"""
    write("depth_50.py", "depth = 50")
    write("run.py", 'layers = 50\n_base_ = [f"depth_{layers}.py"]\n')
    with pytest.raises(setpoint.ConfigError, match="`_base_` is read before the rest of the file"):
        setpoint.load(dict, "run.py")


def test_example_that_prints_a_traceback_without_raising(write, run):
    """https://github.com/Erotemic/xdoctest/issues/106"""
    write(
        "logged.py",
        '''
        import traceback


        def report():
            """Print the current exception.

            >>> try: {}["lr"]  # doctest: +ELLIPSIS
            ... except KeyError: report()
            Traceback (most recent call last):
            ...
            KeyError: 'lr'
            ...
            """
            print(traceback.format_exc() + "carrying on")
        ''',
    )
    assert statuses(run, "logged.py") == ["passed"]


def test_example_with_unindented_comments_inside_a_class(write, run):
    """https://github.com/Erotemic/xdoctest/issues/184"""
    write(
        "spaced.py",
        '''
        def counter():
            """Count.

            Example:
                >>> class Counter:
                >>> #
                >>>     def reset(self):
                >>>         ...
                >>> #
                >>>     def total(self):
                >>>         return 3
                >>> #
                >>> Counter().total()
                3
            """
        ''',
    )
    assert statuses(run, "spaced.py") == ["passed"]


def test_example_that_expects_an_exception_group(write, run):
    """https://github.com/python/cpython/issues/104150"""
    write(
        "grouped.py",
        '''
        def validate():
            """Raise every mistake at once.

            >>> validate()
              + Exception Group Traceback (most recent call last):
              |   ...
              | ExceptionGroup: bad settings (2 sub-exceptions)
              +-+---------------- 1 ----------------
                | ValueError: lr
                +---------------- 2 ----------------
                | TypeError: steps
                +------------------------------------
            """
            raise ExceptionGroup("bad settings", [ValueError("lr"), TypeError("steps")])
        ''',
    )
    assert statuses(run, "grouped.py") == ["passed"]
    write("grouped.py", Path("grouped.py").read_text().replace("| TypeError", "| KeyError"))
    assert statuses(run, "grouped.py") == ["failed"]


def test_failing_example_of_a_cached_function_has_its_line(write, run):
    """https://github.com/python/cpython/issues/136914"""
    write(
        "cached.py",
        '''\
        from functools import cache


        @cache
        def double(number):
            """Double a number.

            >>> double(2)
            5
            """
            return 2 * number
        ''',
    )
    done = run("examples", "cached.py")
    assert done.returncode == 1
    assert any(f"cached.py:{line}" in done.stdout + done.stderr for line in (8, 9))


def test_numpy_section_with_a_short_underline_is_read(write, run):
    """https://github.com/jsh9/pydoclint/issues/102"""
    write(
        "short.py",
        '''
        from dataclasses import dataclass


        @dataclass
        class Loader:
            """Read batches.

            Parameters
            ------
            size : int
                Rows in a batch.
            """

            size: int = 8
        ''',
    )
    done = run("lint", "short.py", "--strict")
    assert done.returncode == 0, done.stdout + done.stderr


def test_google_entry_whose_type_is_a_sphinx_role(write, run):
    """https://github.com/PyCQA/pydocstyle/issues/443"""
    write(
        "roles.py",
        '''
        from dataclasses import dataclass
        from pathlib import Path


        @dataclass
        class Export:
            """Write a model.

            Args:
                folder (:class:`~pathlib.Path`):
                    Where the weights go.
                half (bool): Whether to halve the precision.
                    If not, it stays as it is.
            """

            folder: Path
            half: bool
            opset: int
        ''',
    )
    found = json.loads(run("lint", "roles.py", "--format", "json").stdout)["diagnostics"]
    assert [(each["code"], "opset" in each["message"]) for each in found] == [("undocumented-field", True)]
