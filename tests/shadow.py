"""A pytest plug-in for Hydra's and OmegaConf's own suites: whatever they ask of their library, it asks of setpoint too.

Each comparison becomes a line of JSON in the file that SHADOW_LOG names.
"""

import copy
import functools
import json
import os
import sys
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from hydra import compose, initialize_config_dir
from hydra._internal import config_loader_impl, defaults_list
from hydra._internal.instantiate import _instantiate2
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf, base

import setpoint
from setpoint.dialects.hydra.location import search_folders

REFUSED = "refused"
busy = []


def outcome(function):
    try:
        with warnings.catch_warnings(action="ignore"):
            return function()
    except Exception:
        return REFUSED


def ours(function):
    try:
        with warnings.catch_warnings(action="ignore"):
            return function()
    except setpoint.ConfigError:
        return REFUSED
    except Exception as error:
        return f"crashed with {error!r}"


def note(kind, case, theirs, mine):
    test = os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" ")[0]
    with open(os.environ["SHADOW_LOG"], "a") as log:
        print(json.dumps({"kind": kind, "test": test, "case": repr(case), "theirs": theirs, "ours": mine}), file=log)


def shadowed(owner, name, compare):
    """Before the outermost call of a function, give its arguments to `compare`."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapper(*args, **kwargs):
        busy.append(name)
        try:
            if len(busy) == 1:
                compare(original, *args, **kwargs)
            return original(*args, **kwargs)
        finally:
            busy.pop()

    setattr(owner, name, wrapper)
    return wrapper


def raw(config):
    return repr(OmegaConf.to_container(config))


def compare_composition(search_path, name, overrides):
    def by_hydra():
        config = config_loader_impl.ConfigLoaderImpl(search_path).load_configuration(name, overrides, RunMode.RUN)
        return raw(OmegaConf.masked_copy(config, [key for key in config if key != "hydra"]))

    entries = [entry.path for entry in search_path.get_path() if entry.provider not in ("hydra", "schema")]
    folders = [folder for entry in entries for folder in search_folders(entry) if "hydra_colorlog" not in folder]
    if len(folders) <= 2:
        words = [f"--config-name={name or '_dummy_empty_config_'}", *(f"--config-dir={at}" for at in folders[1:])]
        with tempfile.TemporaryDirectory() as empty:
            load = functools.partial(setpoint.load, DictConfig, hydra=(folders or [empty])[0])
            mine = ours(lambda: raw(load(overrides=[*words, *overrides])))
        note("composition", (name, overrides), outcome(by_hydra), mine)


def on_load(original, loader, config_name, overrides, run_mode, *args, **kwargs):
    if run_mode == RunMode.RUN:
        compare_composition(loader.config_search_path, config_name, list(overrides))


def on_defaults(original, repo, root, *args, overrides, **kwargs):
    """Only the full suite of Hydra's repository calls this directly."""
    from hydra._internal.config_search_path_impl import ConfigSearchPathImpl

    path = ConfigSearchPathImpl()
    path.append("hydra", "pkg://hydra.conf")
    for source in repo.get_sources():
        if source.provider not in ("hydra", "schema"):
            path.append(source.provider, source.full_path())
    path.append("schema", "structured://")
    name = root.children[-1].path if root.children else root.node.path
    compare_composition(path, name, overrides.shadow_words)


def on_rule(original, parser, text, rule):
    word = {"override": text}.get(rule, f"++key={text}")
    if rule in ("key", "package", "packageOrGroup"):
        return
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.yaml").write_text("key: a\nabc: a\nx: a")

        def by_hydra():
            with initialize_config_dir(folder, version_base="1.3"):
                return raw(compose("config", [word]))

        mine = ours(lambda: raw(setpoint.load(DictConfig, overrides=[word], hydra=folder)))
        note("override", word, outcome(by_hydra), mine)


def plain(value):
    return OmegaConf.to_container(value, resolve=True, throw_on_missing=True) if OmegaConf.is_config(value) else value


def value_at(loader, path):
    merged = loader.merge(loader.parse([]))
    merged.report.check()
    return setpoint.engine.parts.untyped_value_at(merged, path)


def compare_value(data, path):
    """The value that `path` leads to, in a file that holds the data."""
    with tempfile.TemporaryDirectory() as folder:
        text = outcome(lambda: yaml.safe_dump({**data, "shadow": "${" + path + "}"}, sort_keys=False))
        if text is REFUSED:
            return
        Path(folder, "config.yaml").write_text(text)
        theirs = outcome(lambda: repr(plain(OmegaConf.create(text).shadow)))
        loader = setpoint.api.program.Program(dict, {"hydra": folder}).loader
        note("interpolation", (path, data), theirs, ours(lambda: repr(value_at(loader, ("shadow",)))))


def on_interpolation(original, container, parent, key, value, *args, **kwargs):
    root = container._get_root()
    if isinstance(root, DictConfig) and root._metadata.object_type is dict and value._is_interpolation():
        with suppress(Exception):
            data, path = OmegaConf.to_container(root), value._get_full_key(None)
            if path:
                compare_value(data, path)


def pytest_runtest_call(item):
    """OmegaConf's tests of its grammar give their text straight to the parser."""
    definition = getattr(item, "callspec", None) and item.callspec.params.get("definition")
    if isinstance(definition, str) and hasattr(item.module, "BASE_TEST_CFG") and not busy:
        busy.append("grammar")
        OmegaConf.register_new_resolver("test", item.instance._resolver_test, replace=True)
        OmegaConf.register_new_resolver("first", item.instance._resolver_first, replace=True)
        text = definition if "config_value" in item.name else "${test:" + definition + "}"
        with suppress(Exception):
            compare_value({**OmegaConf.to_container(item.module.BASE_TEST_CFG), "it": text}, "it")
        OmegaConf.clear_resolvers()
        busy.pop()


def described(value, depth=0):
    """What was built, without the difference between OmegaConf's containers and plain ones."""
    value = outcome(lambda: plain(value))
    if isinstance(value, functools.partial):
        return described(["partial", value.func, value.args, value.keywords], depth)
    if isinstance(value, dict):
        return {str(key): described(item, depth + 1) for key, item in sorted(value.items(), key=lambda p: str(p[0]))}
    if isinstance(value, list | tuple):
        return [described(item, depth + 1) for item in value]
    if hasattr(value, "__dict__") and not isinstance(value, type) and not hasattr(value, "__name__") and depth < 9:
        return [type(value).__name__, described(vars(value), depth + 1)]
    return repr(value)


def on_instantiate(original, config, *args, **kwargs):
    def call(function, **more):
        node, positions, names = copy.deepcopy((config, args, kwargs))
        return json.dumps(described(function(node, *positions, **names, **more)))

    if outcome(lambda: copy.deepcopy((config, args, kwargs))) is not REFUSED:
        mine = ours(lambda: call(setpoint.build, allow_targets=["tests", "builtins", "hydra", "omegaconf"]))
        note("instantiate", (config, args, kwargs), outcome(lambda: call(original)), mine)


@pytest.hookimpl(tryfirst=True)
def pytest_configure():
    import hydra.utils

    import setpoint.api.program
    import setpoint.engine.parts  # noqa: F401

    # Hydra's tests expect its repository around them, and an older pytest.
    Path("ATTRIBUTION").mkdir(exist_ok=True)
    sys.modules.setdefault("_pytest.python_api", SimpleNamespace(RaisesContext=pytest.RaisesExc))
    if not Path("tests/instantiate").exists():
        sys.modules["tests.instantiate"] = SimpleNamespace(UserGroup=object)
    shadowed(config_loader_impl.ConfigLoaderImpl, "load_configuration", on_load)
    shadowed(OverridesParser, "parse_rule", on_rule)
    shadowed(base.Container, "_maybe_resolve_interpolation", on_interpolation)
    shadowed(defaults_list, "_create_defaults_tree", on_defaults)
    hydra.utils.instantiate = hydra.utils.call = shadowed(_instantiate2, "instantiate", on_instantiate)
    start = defaults_list.Overrides.__init__

    def with_words(self, repo, overrides_list):
        self.shadow_words = [override.input_line for override in overrides_list]
        start(self, repo, overrides_list)

    defaults_list.Overrides.__init__ = with_words
