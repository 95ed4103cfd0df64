"""Generated files and flags give the same objects as they do in jsonargparse."""

import itertools
import warnings
from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from reports import codes, report

import setpoint
from setpoint import Target

jsonargparse = pytest.importorskip("jsonargparse")


class Hook:
    def __repr__(self):
        return f"{type(self).__name__}({vars(self)})"


class Saver(Hook):
    def __init__(self, every: int = 1, names: list[str] | None = None, weights: dict[str, int] | None = None):
        self.every, self.names, self.weights = every, names, weights


class Timer(Hook):
    def __init__(self, every: int = 1, inner: Hook | None = None):
        self.every, self.inner = every, inner


class Loop(Hook):
    def __init__(
        self,
        epochs: int = 1,
        hooks: list[Hook] | Hook | None = None,
        logger: list[Hook] | Hook | bool = True,
        tags: list[str] = ["default"],  # noqa: B006
    ):
        self.epochs, self.hooks, self.logger, self.tags = epochs, hooks, logger, tags


def fit(loop: Target[Loop] = Target(Loop), hook: Target[Hook] | None = None):  # noqa: B008
    return repr((loop.build(), hook and hook.build()))


def theirs(words):
    parser = jsonargparse.ArgumentParser(exit_on_error=False)
    parser.add_argument("--config", action="config")
    parser.add_class_arguments(Loop, "loop", sub_configs=True)
    parser.add_subclass_arguments(Hook, "hook", required=False)
    with warnings.catch_warnings(action="ignore"):
        built = parser.instantiate(parser.parse_args(words))
    return repr((built.loop, built.get("hook")))


def ours(words):
    with warnings.catch_warnings(action="ignore"):
        return setpoint.cli(fit, words)


class InFile:
    """A value that is written to a file of its own."""

    def __init__(self, value):
        self.value = value

    def __repr__(self):
        return f"InFile({self.value})"


def written(value, folder, numbers):
    if isinstance(value, InFile):
        name = f"{next(numbers)}/part.yaml"
        (folder / name).parent.mkdir()
        (folder / name).write_text(yaml.safe_dump(written(value.value, (folder / name).parent, numbers)))
        return name
    if isinstance(value, dict):
        return {key: written(item, folder, numbers) for key, item in value.items()}
    return [written(item, folder, numbers) for item in value] if isinstance(value, list) else value


def maybe_in_file(values):
    return values | values.map(InFile)


def spec(name, **arguments):
    names = st.sampled_from([name, f"{__name__}.{name}"])
    given_arguments = st.fixed_dictionaries({}, optional={"every": st.integers(2, 9), **arguments})
    return names | maybe_in_file(st.fixed_dictionaries({"class_path": names, "init_args": given_arguments}))


WORDS = st.lists(st.sampled_from("abc"), max_size=2)
SAVERS = spec("Saver", names=WORDS, weights=st.dictionaries(st.sampled_from("xy"), st.integers(0, 9), min_size=1))
HOOKS = SAVERS | spec("Timer", inner=SAVERS)
SEVERAL = HOOKS | maybe_in_file(st.lists(HOOKS, min_size=1, max_size=2))
# jsonargparse carries arguments over from one list to the next if both are equally long, so a list is set only once.
# In a section's own file, or beside `key`, its `key+` loses the earlier items. Setpoint keeps them.
FIRST = {"epochs": st.integers(2, 9), "hooks": SEVERAL | st.none(), "logger": SEVERAL | st.booleans(), "tags": WORDS}
LATER = {"epochs": st.integers(2, 9), "hooks+": SEVERAL, "logger+": SEVERAL, "tags+": WORDS | st.just("z")}
NEXT_HOOK = HOOKS | st.fixed_dictionaries({"init_args": st.fixed_dictionaries({"every": st.integers(2, 9)})})
FLAGS = [
    ["--loop.hooks+=Saver"],
    ["--loop.hooks+=Timer", "--loop.hooks.every=11"],
    ["--loop.hooks+", "Saver", "--loop.hooks.init_args.names=[p]", "--loop.hooks.names+=q"],
    ["--loop.logger+=Timer", "--loop.logger.inner=Saver", "--loop.logger.inner.every=12"],
    ["--loop.hooks+=flag.yaml"],
    ["--loop.tags+=[p,q]"],
    ["--hook=flag.yaml", "--hook.names+=r"],
    ["--loop=loop.yaml"],
]


@settings(max_examples=60)
@given(
    first=st.fixed_dictionaries({"loop": maybe_in_file(st.fixed_dictionaries({}, optional=FIRST)), "hook": HOOKS}),
    later=st.lists(
        st.fixed_dictionaries({"loop": st.fixed_dictionaries({}, optional=LATER)}, optional={"hook": NEXT_HOOK}),
        max_size=2,
    ),
    flags=st.lists(st.sampled_from(FLAGS), max_size=3, unique_by=str),
)
def test_both_build_the_same_objects(tmp_path_factory, first, later, flags):
    with chdir(tmp_path_factory.mktemp("project")):
        Path("flag.yaml").write_text("{class_path: Saver, init_args: {every: 13}}")
        Path("loop.yaml").write_text("epochs: 14")
        numbers = itertools.count()
        words = [f"--config={written(InFile(file), Path(), numbers)}" for file in (first, *later)]
        words += itertools.chain(*flags)
        assert ours(words) == theirs(words)


def test_an_addition_keeps_the_earlier_items_wherever_it_stands(write):
    write("loop.yaml", "tags+: [b]")
    files = write("a.yaml", "loop: {tags: [a]}"), write("b.yaml", "loop: loop.yaml")
    assert "'tags': ['a', 'b']" in ours(list(files))


@pytest.mark.parametrize("key", ["hook", "loop.hooks"])
def test_an_argument_that_one_class_dropped_does_not_return_with_the_next(write, key):
    values = ["{class_path: Saver, init_args: {names: [a], every: 5}}", "Timer", "Saver"]
    texts = [f"hook: {value}" if key == "hook" else f"loop: {{hooks: {value}}}" for value in values]
    words = [f"--config={write(f'{index}.yaml', text)}" for index, text in enumerate(texts)]
    assert ours(words) == theirs(words)
    assert "Saver({'every': 5, 'names': None" in ours(words)


def test_a_key_with_dots_is_refused(write):
    assert codes(fit, write("a.yaml", "loop.epochs: 3")) == ["unknown-key"]


@pytest.mark.parametrize("text", ["hook: no.yaml", "loop: {hooks: [no.yaml]}", "loop: {hooks+: no.yaml}"])
def test_a_missing_file_is_one_mistake(write, text):
    assert codes(fit, write("a.yaml", text)) == ["missing-file"]


def test_an_argument_of_the_last_item_is_checked_and_needs_an_item():
    assert "did you mean `every`" in report(fit, overrides=["loop.hooks+=Saver", "loop.hooks.evry=2"])
    assert "it is empty" in report(fit, overrides=["loop.hooks=[]", "loop.hooks.every=2"])


class Rule(Hook):
    def __init__(self, values: list, rate: float = 1.0):
        self.rate = rate


class Fast(Rule): ...


class Model(Hook):
    def __init__(
        self,
        size: int = 1,
        options: dict | None = None,
        loose: Any = None,
        first: Hook | str | None = None,
        second: str | Saver = "auto",
        rule: Callable[[list], Rule] = Rule,
        **kwargs,
    ):
        vars(self).update(size=size, options=options, loose=loose, first=first, second=second, rule=rule([]))
        self.rest = dict(kwargs)


MODEL = """
hook:
  class_path: Model
  init_args: {options: {a: 1, b: 2}, loose: {a: 1, b: 2}}
  dict_kwargs: {more: {a: 1, b: 2}}
"""


@pytest.mark.parametrize(
    ("layers", "expected"),
    [
        (['--hook.init_args.options={"a": 3}'], "'options': {'a': 3}"),
        (['--hook.options={"c": 3}'], "'options': {'c': 3}"),
        (["--hook.options={}"], "'options': {}"),
        (['--hook.loose={"c": 3}'], "'loose': {'c': 3}"),
        (['--hook.dict_kwargs.more={"a": 3}'], "'more': {'a': 3}"),
        (["--hook.init_args.options.name=x"], "'options': {'a': 1, 'b': 2, 'name': 'x'}"),
        (['--hook.init_args={"options": {"c": 3}}'], "'options': {'c': 3}"),
        (["{options: {a: 3}}"], "'options': {'a': 3}"),
        (["{init_args: {loose: {a: 3}}}"], "'loose': {'a': 3}"),
        (["{dict_kwargs: {more: {a: 3}}}"], "'more': {'a': 3}"),
        (["--hook.first=Timer", "--hook.first.every=3"], "'first': Timer({'every': 3"),
        ([f"--hook.first={__name__}.Timer"], "'first': Timer("),
        (["{init_args: {first: Timer}}"], "'first': Timer("),
        (["--hook.first=Timer", "--hook.first=Other"], "'first': 'Other'"),
        (["--hook.second=Saver"], "'second': 'Saver'"),
        (["--hook.rule=Fast"], "Fast({'rate': 1.0})"),
        (["--hook.rule=Fast", "--hook.rule.rate=0.5"], "Fast({'rate': 0.5})"),
        ([f"--hook.rule={__name__}.Fast", "--hook.init_args.rule.init_args.rate=0.5"], "Fast({'rate': 0.5})"),
        (["--hook.rule.rate=0.5"], "Rule({'rate': 0.5})"),
        (["--hook.rule.rate=0.5", "--hook.rule=Fast"], "Fast({'rate': 0.5})"),
        (["{init_args: {rule: {init_args: {rate: 0.5}}}}"], "Rule({'rate': 0.5})"),
        (["{init_args: {rule: Fast}}", "{init_args: {rule: {init_args: {rate: 0.5}}}}"], "Fast({'rate': 0.5})"),
    ],
)
def test_dicts_names_and_factories_as_arguments(write, layers, expected):
    words = [f"--config={write('model.yaml', MODEL)}"]
    for index, layer in enumerate(layers):
        words.append(layer if layer.startswith("--") else f"--config={write(f'{index}.yaml', f'hook: {layer}')}")
    assert expected in ours(words)
    setpoint.save(setpoint.load(Run, overrides=words), "saved.yaml")
    assert repr((Loop(), setpoint.load(Run, "saved.yaml").hook.build())) == ours(words) == theirs(words)


@dataclass
class Run:
    hook: Target[Hook]


def test_a_target_in_the_usual_spelling_merges_its_dicts_and_keeps_its_text(write):
    file = write("a.yaml", "hook: {_target_: Model, options: {a: 1, b: 2}, first: Timer}")
    assert "'options': {'a': 3, 'b': 2}, 'loose': None, 'first': 'Timer'" in ours([file, "hook.options={a: 3}"])
    assert "'options': {'a': 3}" in ours([file, "hook.init_args.options={a: 3}"])


class Locked(Hook):
    def __init__(self, keys: Annotated[dict[str, int] | None, setpoint.Secret] = None): ...


def test_a_secret_dict_that_replaces_another_stays_masked(write):
    file = write("a.yaml", "hook: {class_path: Locked, init_args: {keys: {a: 1}}}")
    assert "hunter22" not in report(fit, file, overrides=["hook.keys={b: hunter22}"])


def test_a_quoted_name_is_text():
    assert "'first': 'Timer'" in ours(["hook=Model", "hook.first='Timer'"])


def test_a_factory_and_its_arguments_are_checked():
    assert "did you mean `rate`" in report(fit, overrides=["hook=Model", "hook.rule.rat=2"])
    assert codes(fit, overrides=["hook=Model", "hook.rule=os.getcwd", "hook.rule.rate=2"]) == ["forbidden-target"]
