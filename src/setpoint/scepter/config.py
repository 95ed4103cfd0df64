"""SCEPTER's constructor and methods, on a `setpoint.Config`."""

from __future__ import annotations

import copyreg
import json
import logging
import os
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Mapping
from copy import deepcopy
from numbers import Number
from typing import Any, Self, cast

from setpoint.api.console import complain
from setpoint.argv.request import Request
from setpoint.diagnostics.model import ConfigError
from setpoint.diagnostics.spans import Source, Span
from setpoint.dialects.scepter import SCEPTER
from setpoint.engine.loader import Loader
from setpoint.engine.options import LoadOptions
from setpoint.formats.edits import ConfigName
from setpoint.formats.nodes import KeyPath, Node, ValueNode
from setpoint.scepter import launcher
from setpoint.schema.catalog import catalog_of
from setpoint.values import config as plain

_SECRET_KEYS = {"ACCESS_ID", "ACCESS_KEY", "APPKEY", "OSS_AK", "OSS_SK", "PASSWORD", "SECRET", "TOKEN"}
_STORAGE_KEYS = {"BUCKET", "ENDPOINT", "OSS", "TEMP_DIR"}


class Config(plain.Config):
    """A config that loads itself.

    Args:
        cfg_dict: The contents, unless a file is read.
        load: Read `cfg_file`, or else the command line; give `ENV` its defaults; and export the seed.
        cfg_file: A YAML or JSON file.
        logger: Gets the warnings.
        parser_ins: The program's parser. It gains `--cfg` and the launcher's flags, and `args` is what it parsed.

    Raises:
        ConfigError: With every mistake. With `parser_ins`, they are printed and the program exits with status 2.
    """

    __module__ = "setpoint.scepter"  # the name that pickles hold
    __slots__ = ("_extras",)
    _extras: dict[str, Any]  # `args` and `logger`, which read as attributes but are no settings

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        config = cast(Self, super().__new__(cls))
        object.__setattr__(config, "_extras", {})
        return config

    def __init__(
        self,
        cfg_dict: Mapping[Any, Any] | None = None,
        load: bool = True,
        cfg_file: str | os.PathLike[str] | None = None,
        logger: Any = None,
        parser_ins: ArgumentParser | None = None,
    ) -> None:
        if not isinstance(cfg_dict, Mapping | None):
            raise TypeError(f"cfg_dict takes a dict, not a `{type(cfg_dict).__name__}`; a file goes in cfg_file=")
        if logger is not None:
            self.logger = logger
        contents = {key: _with_numbers(value) for key, value in (cfg_dict or {}).items()}
        if not load:
            if cfg_file is not None:
                self.logger.warning(f"`{cfg_file}` is not read, since load=False")
            self.update(contents)
        elif cfg_file is not None:
            self._load(ConfigName(os.fspath(cfg_file)), [])
        elif isinstance(parser_ins, ArgumentParser):
            self._launch(parser_ins, contents)
        else:
            raise TypeError("there is nothing to load: give cfg_file=, an ArgumentParser as parser_ins=, or load=False")

    def _launch(self, parser: ArgumentParser, contents: dict[Any, Any]) -> None:
        args: Namespace = launcher.parse_command_line(parser)
        self.args = args
        given = ValueNode(contents, Span(Source("cfg_dict")))
        try:
            self._load(given if args.cfg_file is None else ConfigName(args.cfg_file), launcher.overrides_in(args))
        except ConfigError as error:
            if not parser.exit_on_error:
                raise
            complain(error.diagnostics)
            parser.exit(2)
        if args.cfg_file is None and not contents:
            self.logger.warning("no --cfg is given, so the config has only `ENV`")
        launcher.export(args)

    def _load(self, layer: str | Node, words: list[str]) -> None:
        loader = Loader(LoadOptions(catalog_of(plain.Config), tolerate=["duplicate-key"]), SCEPTER)
        result = loader.load(Request([layer]).then(loader.parse(words)))
        for warning in result.diagnostics():
            self.logger.warning(str(warning))
        self._take(result.value)
        os.environ["ES_SEED"] = str(self["ENV"]["SEED"])

    @property
    def cfg_dict(self) -> Self:
        """The config itself, so that what is written through it is not lost."""
        return self

    @property
    def __dict__(self) -> Self:  # type: ignore[override]
        """SCEPTER's classes read a section's keys from here."""
        return self

    def have(self, name: Any) -> bool:
        return name in self

    def set(self, name: Any, value: Any) -> None:
        self[name] = value

    def deep_copy(self) -> Self:
        return cast(Self, self.__deepcopy__({}))

    def dump(self, is_secure: bool = False) -> str:
        """JSON. `is_secure` masks credentials and the addresses of object storage."""
        return json.dumps(_masked(self) if is_secure else self, indent=2, default=repr)

    def get_dict(self) -> dict[Any, Any]:
        """A copy as plain dicts and lists."""
        return self.to_dict()

    def get_lowercase_dict(self, cfg_dict: Mapping[Any, Any] | None = None) -> dict[Any, Any]:
        """As `get_dict`, with lower-case keys. Dicts in a list keep theirs: they are nodes for a registry."""
        return _recased(self.to_dict() if cfg_dict is None else cfg_dict, str.lower)

    def get_uppercase_dict(self, cfg_dict: Mapping[Any, Any] | None = None) -> dict[Any, Any]:
        return _recased(self.to_dict() if cfg_dict is None else cfg_dict, str.upper)

    @staticmethod
    def get_plain_cfg(cfg: Any = None) -> Any:
        """Only the text, numbers, dicts and lists of a value. Callers count on a key that is None being absent."""
        kept = (str, Number, dict, list)
        if isinstance(cfg, dict):
            return {key: Config.get_plain_cfg(value) for key, value in cfg.items() if isinstance(value, kept)}
        return [Config.get_plain_cfg(item) for item in cfg if isinstance(item, kept)] if isinstance(cfg, list) else cfg

    def _update_dict(self, cfg_dict: Mapping[Any, Any]) -> None:
        """SCEPTER's registries add their keyword arguments with this."""
        self.update(cfg_dict)

    def __getattr__(self, name: str) -> Any:
        if name in self._extras:
            return self._extras[name]
        if name == "logger" and name not in self:
            return logging.getLogger("setpoint.scepter")
        return super().__getattr__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("args", "logger") and name not in self:
            self._extras[name] = value
        elif name == "cfg_dict":
            contents = dict(value)
            self.clear()
            self.update(contents)
        elif name in vars(Config):
            raise AttributeError(f"`{name}` is a method of Config; write cfg[{name!r}] = ...")
        else:
            super().__setattr__(name, value)

    def __repr__(self) -> str:
        return self.dump() + "\n"

    def __deepcopy__(self, memo: dict[int, Any]) -> plain.Config:
        copy = super().__deepcopy__(memo)
        if "args" in self._extras:
            copy._extras["args"] = deepcopy(self.args, memo)
        return copy

    def __reduce__(self) -> tuple[Any, ...]:
        """A spawned worker gets `args` too. The constructor is passed by, as it would load."""
        state = super().__reduce__()[2] | {"extras": self._extras}
        return copyreg.__newobj__, (type(self),), state, None, iter(self.items())  # type: ignore[attr-defined]

    def __setstate__(self, state: Any) -> None:
        super().__setstate__(state)
        self._extras.update(state["extras"])

    def _blank(self) -> Self:
        config = self.__new__(type(self))
        config._extras.update(self._extras)
        return config

    def _nested(self, value: Any, path: KeyPath) -> Any:
        if type(value) not in (dict, plain.Config):
            return value
        config = Config(load=False, logger=self._extras.get("logger"))
        config._path = path
        config._take(value)
        return config

    def _take(self, contents: dict[Any, Any]) -> None:
        self.update(contents)
        if isinstance(contents, plain.Config):  # a registry's errors then name the file's line
            self._allowed, self._place, self._places = contents._allowed, contents._place, dict(contents._places)


def _with_numbers(value: Any) -> Any:
    """A copy in which `"1e-4"` is a number. The dict often comes from PyYAML, which leaves that as text."""
    if type(value) is dict:
        return {key: _with_numbers(item) for key, item in value.items()}
    if type(value) is list:
        return list(map(_with_numbers, value))
    return float(value) if type(value) is str and re.fullmatch(r"-?[0-9]+e-[0-9]+", value) else value


def _recased(data: Mapping[Any, Any], recase: Callable[[str], str]) -> dict[Any, Any]:
    keys: dict[Any, Any] = {}
    for key in data:
        if (other := keys.setdefault(recase(key) if isinstance(key, str) else key, key)) is not key:
            raise ValueError(f"the keys `{other}` and `{key}` differ only in case")
    return {new: _recased(data[old], recase) if isinstance(data[old], dict) else data[old] for new, old in keys.items()}


def _masked(value: Any, key: Any = None) -> Any:
    name = str(key).upper()
    if value is not None and (name in _SECRET_KEYS or (name in _STORAGE_KEYS and isinstance(value, str))):
        return "*****"
    if isinstance(value, dict):
        return {inner: _masked(item, inner) for inner, item in value.items()}
    if isinstance(value, list | tuple):
        return [_masked(item, key) for item in value]
    return "#####" if isinstance(value, str) and re.search("oss(://|-)", value) else value
