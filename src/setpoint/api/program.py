"""What a caller of `cli` or `load` asks for: a schema or a function, and options."""

from __future__ import annotations

import typing
from collections.abc import Callable, Collection, Mapping
from importlib import import_module
from os import PathLike, fspath
from types import CoroutineType, FunctionType
from typing import TYPE_CHECKING, Any, TypedDict

from setpoint.api.resolved import Resolved, final_value
from setpoint.diagnostics.hints import listed
from setpoint.engine.dialect import ASSUMED, NATIVE, Dialect, Job
from setpoint.engine.loader import LazyConfig, Loader
from setpoint.engine.options import Commands, LoadOptions
from setpoint.engine.result import Result
from setpoint.formats.edits import split_key
from setpoint.formats.nodes import KeyPath
from setpoint.schema.catalog import catalog_of, is_dict_config
from setpoint.schema.codecs.given import Codecs
from setpoint.schema.readers.dispatch import is_parser, is_section_class
from setpoint.schema.shapes import Shape
from setpoint.values.bases import is_subclass
from setpoint.values.config import Config

_KEYWORDS = (
    "default",
    "presets",
    "env_prefix",
    "types",
    "resolvers",
    "tolerate",
    "allow_targets",
    "device",
    "hydra",
    "secrets",
    "dialect",
)

# The module in `dialects` and the name there. A launch imports only its own dialect.
_DIALECTS = {
    "mmengine": ("pyyaml_based", "MMENGINE"),
    "lm-eval": ("pyyaml_based", "LM_EVAL"),
    "nemo-rl": ("omegaconf_based", "NEMO_RL"),
    "maxtext": ("omegaconf_based", "MAXTEXT"),
}
DIALECT_NAMES = ("native", "hydra", *_DIALECTS)

if TYPE_CHECKING:

    class Options(TypedDict, total=False):
        """The keywords that `cli` and `load` share."""

        default: object
        presets: Mapping[str, object] | None
        env_prefix: str | None
        types: Codecs | None
        resolvers: Mapping[str, Callable[..., Any]] | None
        tolerate: Collection[str]
        allow_targets: Collection[str]
        device: str | None
        secrets: Collection[str]
        dialect: str | None
        hydra: bool | str | PathLike[str] | None

else:
    Options = dict  # a TypedDict compiles each of its annotations, which every launch would pay for


class Program:
    """Turns the public keywords into a loader, and a result into what the caller wants back.

    Args:
        wanted: A schema, `Resolved[...]` of one, or a function.
        read_parser: Where the schema is an `ArgumentParser`, has it read a command line, and gives it with that line.
    """

    def __init__(
        self, wanted: Any, options: Options, commands: Commands = (), read_parser: Callable[[Any], Any] | None = None
    ) -> None:
        if unknown := options.keys() - _KEYWORDS:
            raise TypeError(f"unknown keyword {listed(sorted(unknown))}; the keywords are {listed(_KEYWORDS)}")
        self.wanted = wanted
        self._function, schema = _unwrap_function(wanted)
        self.wants_resolved = (typing.get_origin(schema) or schema) is Resolved
        if self.wants_resolved:
            schema = next(iter(typing.get_args(schema)), dict)
        is_annotation = typing.get_origin(schema) or hasattr(schema, "__value__")
        if is_parser(schema):
            schema = read_parser(schema) if read_parser else schema
        elif not (callable(schema) or is_annotation or type(schema) is tuple or isinstance(schema, Shape)):
            raise TypeError(f"expected a dataclass or another schema, not a `{type(schema).__name__}` object")
        catalog = catalog_of(schema, options.get("types"))
        dialect = dialect_named(options.get("dialect"), options.get("hydra"))
        load_options = LoadOptions(
            catalog,
            default=options.get("default"),
            presets=options.get("presets") or {},
            env_prefix=options.get("env_prefix"),
            resolvers=options.get("resolvers") or {},
            tolerate=_tolerated(options.get("tolerate")),
            allow_targets=names_in(options.get("allow_targets")) + _own_packages(wanted, schema),
            device=options.get("device"),
            secrets=secret_keys(options.get("secrets")),
            commands=commands,
        )
        self.loader = Loader(load_options, dialect, _dict_config_maker(dialect) if catalog.is_lazy else None)
        self._job = Job()

    def warn(self, result: Result, depth: int = 3) -> None:
        """Issue the warnings at the program's own call, `depth` frames up, unless it gets them in a `Resolved`."""
        if not self.wants_resolved and (found := result.diagnostics()):
            import warnings

            for warning in found:
                warnings.warn(str(warning), stacklevel=depth)

    def prepare_job(self, result: Result, *, in_own_folder: bool = False) -> Job:
        """What the dialect sets up around the program's work. `deliver` ends it. Raises ConfigError."""
        self._job = self.loader.dialect.job(
            result, lambda: Resolved(None, [], result)._snapshot.revealed, in_own_folder=in_own_folder
        )
        return self._job

    def calls_function(self, result: Result) -> bool:
        return self._function is not None or result.is_call

    def deliver(self, result: Result) -> Any:
        """A function is called only here, so that its exceptions stay its own."""
        value, error = None, None
        if result.options.secrets:
            from setpoint.api.class_secrets import remember

            remember(result.value, result.options)
        self._job.begin_work(self.wanted if self.calls_function(result) else None)
        try:
            value = final_value(result)
            if self.wants_resolved:
                value = Resolved(value, result.diagnostics(), result, self.loader)
            value = self._function(value) if self._function else value
        except BaseException as raised:
            error = raised
            raise
        finally:
            if self.calls_function(result) and not isinstance(value, CoroutineType):
                self._job.end(value, error)
        return value


def names_in(names: Collection[str] | None) -> tuple[str, ...]:
    """One name may be given without a list."""
    return (names,) if isinstance(names, str) else tuple(names or ())


def secret_keys(keys: Collection[str] | None) -> list[KeyPath]:
    paths = [split_key(key) if isinstance(key, str) else None for key in names_in(keys)]
    if None in paths:
        raise TypeError('secrets= takes dotted keys, such as ["training.hub_token"]')
    return [path for path in paths if path]


def dialect_named(name: str | None, hydra: Any = None) -> Dialect:
    if name not in (None, *DIALECT_NAMES) or (hydra and name not in (None, "hydra")):
        raise ValueError(f"the dialect is {listed(DIALECT_NAMES, 'or')}, and only `hydra` goes with `hydra=`")
    if hydra or name == "hydra":
        return _hydra_dialect(hydra)
    if name is None:
        return ASSUMED
    if name == "native":
        return NATIVE
    module, attribute = _DIALECTS[name]
    dialect: Dialect = getattr(import_module(f"setpoint.dialects.{module}"), attribute)
    return dialect


def _hydra_dialect(where: Any) -> Dialect:
    from setpoint.dialects.hydra.dialect import Hydra
    from setpoint.dialects.hydra.location import Location

    if isinstance(where, Location):
        return Hydra(where)
    if where is True or not where:
        return Hydra(Location())
    return Hydra(Location.of(fspath(where)))


def _dict_config_maker(dialect: Dialect) -> LazyConfig:
    from importlib import util

    from setpoint.dialects.hydra.dict_config import dict_config

    if dialect.rules.name == "hydra" and util.find_spec("hydra"):
        import_module("hydra.core.hydra_config")  # the program may ask it later, and plug-ins add options
    return dict_config


def _own_packages(wanted: Any, schema: Any) -> tuple[str, ...]:
    """A schema's own package may be named in a config. `DictConfig` is nobody's, so there it is the function's."""
    return (wanted.__module__.partition(".")[0],) if is_dict_config(schema) and isinstance(wanted, FunctionType) else ()


def _unwrap_function(wanted: Any) -> tuple[Any, Any]:
    """A function whose one parameter is a schema stands for that schema. Returns how to call it, and the schema."""
    if isinstance(wanted, type) or typing.get_origin(wanted) or not callable(wanted):
        return None, wanted
    import inspect

    from setpoint.schema.annotations import Scope, signature_of

    parameters = list(signature_of(wanted).parameters.values())
    if len(parameters) == 1:
        [parameter] = parameters
        schema = Scope(inspect.unwrap(getattr(wanted, "func", wanted))).evaluate(parameter.annotation)
        origin = typing.get_origin(schema) or schema
        is_open = (
            origin is dict and typing.get_args(schema) in ((), (str, Any)) and parameter.default is parameter.empty
        )
        is_open = is_open or is_dict_config(origin) or is_subclass(origin, Config)
        is_joined = origin is tuple and all(map(is_section_class, typing.get_args(schema) or [None]))
        if origin is Resolved or is_open or is_joined or is_section_class(origin) or is_parser(origin):
            by_name = parameter.kind is parameter.KEYWORD_ONLY
            return (lambda config: wanted(**{parameter.name: config})) if by_name else wanted, schema
    return None, wanted


def _tolerated(codes: Collection[str] | None) -> frozenset[str]:
    if not codes:
        return frozenset()
    from setpoint.diagnostics.codes import TOLERABLE

    chosen = frozenset(names_in(codes))
    if unknown := chosen - set(TOLERABLE):
        raise ValueError(f"only {listed(TOLERABLE)} can be tolerated, not {listed(sorted(unknown))}")
    return chosen
