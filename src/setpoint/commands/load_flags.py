"""The flags that stand for the keywords of `load`, shared by every command that resolves a config."""

from __future__ import annotations

import argparse
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from inspect import isroutine
from types import ModuleType
from typing import Any

from setpoint.api.console import complain, for_explaining, remark
from setpoint.api.object_names import find_object, find_schema, import_module
from setpoint.api.program import DIALECT_NAMES, Options, Program
from setpoint.api.saving.snapshots import Snapshot
from setpoint.argv.request import Request
from setpoint.commands.flag_types import CommaList
from setpoint.diagnostics.codes import TOLERABLE
from setpoint.diagnostics.report import refusal
from setpoint.engine.loader import Loader
from setpoint.engine.options import LoadOptions
from setpoint.engine.result import Result
from setpoint.engine.run_place import UNNAMED, RunPlace
from setpoint.formats.edits import has_config_suffix
from setpoint.formats.run_layout import has_run
from setpoint.schema.catalog import catalog_of
from setpoint.schema.readers.parsers import ParserSchema
from setpoint.schema.shapes import UNTYPED
from setpoint.storage import home_expanded
from setpoint.tools.hydra_runs import is_saved_run, loader_for_run
from setpoint.tools.project.detection import detected_load

# A setting of one of these names comes before the command's flag.
YIELDING = ("dialect", "partial", "import", "source", "no_targets", "against")

_OBJECTS = {
    "default": "an instance or a mapping that lies below all files",
    "presets": "a dict of named Python configs",
    "types": "a dict of (parse, format) pairs for the program's own types",
    "resolvers": "a dict of the program's own ${name:...} functions",
}


def add_flags(parser: argparse.ArgumentParser, operands: str, *, schema: bool = True) -> None:
    parser.usage = f"%(prog)s [options] {operands}"
    parser.set_defaults(words=[], parse_words=parse_words)
    group = parser.add_argument_group("resolving", "An OBJECT is written `package.module:Name` or `path.py:Name`.")
    if schema:
        group.add_argument("--schema", metavar="OBJECT", help="the class, function or parser with the settings")
    group.add_argument(
        "--tolerate",
        action="extend",
        type=CommaList(TOLERABLE),
        default=[],
        metavar="CODE",
        help=f"report this as a warning: {', '.join(TOLERABLE)}",
    )
    group.add_argument("--env-prefix", metavar="PREFIX", help="with TRAIN_, TRAIN_OPTIMIZER__LR sets optimizer.lr")
    group.add_argument(
        "--allow-targets",
        action="extend",
        type=CommaList(),
        default=[],
        metavar="PACKAGE",
        help="let `_target_` import from this package",
    )
    group.add_argument(
        "--secrets",
        action="extend",
        type=CommaList(),
        default=[],
        metavar="KEY",
        help="mask this key's value in output; '!KEY' shows one that looks like a credential",
    )
    group.add_argument("--device", help="the GPU that tuned defaults are chosen for, such as gfx90a")
    group.add_argument("--hydra", action="store_true", help="read the file as the root of a Hydra tree")
    group.add_argument(
        "--hydra-dir", type=home_expanded, metavar="FOLDER", help="the same, where the tree's folder is not the file's"
    )
    group.add_argument("--dialect", choices=DIALECT_NAMES, help="whose files these are, where detection is wrong")
    group.add_argument(
        "--partial", action="store_true", help="leave ???, unset variables and unknown resolvers as they are written"
    )
    group.add_argument(
        "--import",
        dest="imports",
        action="append",
        default=[],
        metavar="MODULE",
        help="import this first, for what it registers with Hydra and OmegaConf",
    )
    for name, text in _OBJECTS.items():
        group.add_argument(f"--{name}", metavar="OBJECT", help=text)


def parse_words(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    """Files and overrides keep their order, and the config's own reader judges them."""
    args, _ = parse_without(parser, words, yielding(YIELDING))
    args, rest = parse_without(parser, words, field_flags(args, words, YIELDING))
    args.words = list(_with_homes(args, rest))
    return args


def _with_homes(args: argparse.Namespace, words: list[str]) -> Iterator[str]:
    """Expands the `~` of files and folders. What may be a setting's value stays, as does the `~key` of a removal."""
    file_flags = {"--config", "--cfg"} - field_flags(args, words, ("config", "cfg"))
    may_be_value = False
    for word in words:
        flag, equals, value = word.partition("=")
        if flag in file_flags and equals:
            yield f"{flag}={home_expanded(value)}"
        elif not may_be_value and (word == "~" or "/" in flag):
            yield home_expanded(word)
        else:
            yield word
        if equals or is_flag(word):
            may_be_value = not equals and flag not in file_flags


def yielding(names: Iterable[str]) -> dict[str, str]:
    return {f"--{name.replace('_', '-')}": name for name in names}


def field_flags(args: argparse.Namespace, words: list[str], names: Iterable[str]) -> set[str]:
    """Those flags of these names that are given, and that the schema or a named file has as settings."""
    given = {word.partition("=")[0] for word in words}
    used = {flag: {name, name.removeprefix("no_")} for flag, name in yielding(names).items() if flag in given}
    if not used:
        return set()
    if getattr(args, "schema", None):
        catalog = program_for(args).loader.catalog
        aliases = {flag for flag in used if catalog.flags and catalog.flags.keys_of(flag)}
        fields = {flag for flag, keys in used.items() if any(catalog.shape_at((key,)) is not UNTYPED for key in keys)}
        return fields | aliases
    files = [word for word in words if has_config_suffix(word) and os.path.isfile(word)]
    tree = Loader(LoadOptions(catalog_of(dict))).merge(Request(files[:1])).root
    return {flag for flag, keys in used.items() if not keys.isdisjoint(getattr(tree, "entries", ()))}


def parse_without(
    parser: argparse.ArgumentParser, words: list[str], flags: Collection[str]
) -> tuple[argparse.Namespace, list[str]]:
    """Leave these flags among the other words, in their order."""
    args, rest = parser.parse_known_args([f"--\0{word}" if word.partition("=")[0] in flags else word for word in words])
    return args, [word.removeprefix("--\0") for word in rest]


def program_for(args: argparse.Namespace) -> Program:
    for module in args.imports:
        import_module(module)
    objects: Any = {name: _object(name, getattr(args, name)) for name in _OBJECTS if getattr(args, name)}
    if args.secrets:
        objects["secrets"] = args.secrets
    options = Options(
        tolerate=args.tolerate, env_prefix=args.env_prefix, allow_targets=args.allow_targets, device=args.device
    )
    options.update(objects | {"hydra": args.hydra_dir or args.hydra, "dialect": args.dialect})
    try:
        program = Program(_schema(args), options)
    except (TypeError, ValueError) as error:
        raise refusal("bad-schema", str(error)) from None
    run = RunPlace(UNNAMED, is_own=False)
    program.loader = program.loader.replace(run=run, leaves_open=args.partial, is_reserved=_is_file_or_override)
    return program


def _schema(args: argparse.Namespace) -> Any:
    if not args.schema:
        return dict
    if getattr(args, "function", None):  # a sweep's, which is the work itself
        return find_object(args.schema)
    schema = find_schema(args.schema)
    if isinstance(schema, argparse.ArgumentParser):  # a command line may give what a file or a sweep's point lacks
        return ParserSchema(schema, requires=False)
    return schema


def _is_file_or_override(word: str) -> bool:
    """To a command these are never the schema's positional arguments."""
    is_code = word.endswith((".py", ".gin")) and os.path.isfile(word)
    return has_config_suffix(word) or is_code or has_run(word) or "=" in word.partition("/")[0]


def is_flag(word: str) -> bool:
    """With two dashes or, as a schema's alias, with one."""
    return word.startswith("--") or (word.startswith("-") and word[1:2].isalpha())


def with_flag_values(words: list[str]) -> Iterator[tuple[str, bool]]:
    """Each word, and whether it may be the value of the flag before it."""
    for before, word in zip(["", *words], words, strict=False):
        yield word, is_flag(before) and "=" not in before


def paths_and_overrides(loader: Loader, words: list[str]) -> tuple[list[str], list[str]]:
    """The files, folders and presets among some words, and the other words, which each dialect reads for itself."""
    folders = [word for word, is_value in with_flag_values(words) if os.path.isdir(word) and not is_value]
    words = [word for word in words if word not in folders]
    layers = [layer for layer in loader.parse(words).layers if isinstance(layer, str)]
    naming = {*layers, "--config", "--cfg", *(f"{flag}={layer}" for flag in ("--config", "--cfg") for layer in layers)}
    return [*folders, *layers], [word for word in words if word not in naming]


def detects(args: argparse.Namespace) -> bool:
    return not (args.dialect or args.hydra or args.hydra_dir)


def _object(flag: str, reference: str) -> object:
    found = find_object(reference)
    if problem := _unfit(flag, found):
        raise refusal("bad-schema", f"`{reference}` {problem}", f"`--{flag}` takes {_OBJECTS[flag]}")
    return found


def _unfit(flag: str, found: object) -> str | None:
    if found is None:
        return None
    if flag == "default":
        return None if _is_config(found) else f"is {_kind(found)}"
    if not isinstance(found, Mapping):
        return f"is {_kind(found)}"
    if flag == "types":  # the catalog checks the pairs
        return None
    for name, item in found.items():
        if not isinstance(name, str):
            return f"has the key `{name!r}`, which is not text"
        if not (callable(item) if flag == "resolvers" else _is_config(item)):
            return f"has {_kind(item)} under `{name}`"
    return None


def _is_config(value: object) -> bool:
    """Whether it can be a config at all. The load tells whether it fits the schema."""
    return not (value is None or isinstance(value, type | ModuleType | str | bytes | int | float) or isroutine(value))


def _kind(value: object) -> str:
    return "a class" if isinstance(value, type) else f"an object of type `{type(value).__name__}`"


def load(args: argparse.Namespace, words: list[str], *, raw: bool = False, clock: float | None = None) -> Snapshot:
    """Load the files and overrides among `words`, and print the warnings."""
    _, result = attempt(args, words, raw=raw, clock=clock)
    return finished(result)


def attempt(
    args: argparse.Namespace,
    words: list[str],
    *,
    raw: bool = False,
    explains: Collection[str] = (),
    clock: float | None = None,
) -> tuple[Loader, Result]:
    """The loader that suits the files among `words`, and what it makes of them. Mistakes stay in the result.

    Args:
        explains: The keys that are asked about. A value that another key lacks is then only a warning.
        clock: The time that `${now:}` gives, for loads that must not differ by the time between them.
    """
    loader = program_for(args).loader.replace(run=RunPlace(UNNAMED, clock, is_own=False))
    request = loader.parse(words)
    if not (request.layers or request.findings or args.schema or args.default or args.hydra_dir):
        args.usage_error("name a config file, or a schema")
    files = [layer for layer in request.layers if isinstance(layer, str) and layer not in loader.options.presets]

    def tried(loader: Loader, request: Request) -> Result:
        return loader.attempt(loader.merge(request), raw=raw, partial=bool(explains))

    if files and args.dialect in (None, "hydra") and not args.hydra_dir and is_saved_run(files[0]):
        loader = loader_for_run(loader, files[0])
        result = tried(loader, loader.parse(words))
        if (count := len(result.decoded.open_values)) and not args.partial:
            remark(f"{files[0]}: the run has not recorded {count} of its values, so those are as they are written")
        return loader, result
    result = tried(loader, request)
    if files and detects(args):
        failed, has_store = result.merged.report.failed(), bool(args.imports)
        if found := detected_load(loader, files[0], words, failed=failed, has_store=has_store):
            remark(found.remark)
            return found.loader, tried(found.loader, found.request)
    return loader, result


def finished(result: Result, explains: Collection[str] = ()) -> Snapshot:
    """Print the warnings. Raises ConfigError."""
    result.check()
    result = for_explaining(result, explains)
    complain(result.diagnostics())
    return Snapshot(result)
