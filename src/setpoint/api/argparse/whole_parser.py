"""`add_arguments` with `dict` or `Config`: the parser's own arguments are the fields, and files may add other keys."""

from __future__ import annotations

import argparse
import copy
from dataclasses import replace

from setpoint.api.argparse.flags import Flags
from setpoint.api.argparse.namespaces import keep_record, record_name, records_of
from setpoint.api.argparse.naming import Naming
from setpoint.api.argparse.parser_lines import line_edits, schema_of
from setpoint.api.argparse.parses import FileFlag, Parse, add_step, steps_of
from setpoint.api.argparse.records import ParseRecord, fail, schema_key
from setpoint.api.program import Options
from setpoint.diagnostics.model import ConfigError
from setpoint.engine.loader import Loader
from setpoint.schema.readers.parsers import Command


class WholeParser:
    """The parser is read when its parse ends, so that the arguments which are added later count too."""

    def __init__(self, parser: argparse._ActionsContainer, loader: Loader, options: Options, *, config: bool) -> None:
        self._loader, self._options = loader, options
        self._name = record_name(loader.catalog, steps_of(parser))
        add_step(parser, self._name, (), self).reads_parser = True
        self._flags = Flags(parser, (), Naming(flat=False))
        if config:
            self._flags.add_config(FileFlag)

    def __deepcopy__(self, memo: object) -> WholeParser:
        return self  # a parse does not change it

    def show(self, parse: Parse, parsers: list[argparse.ArgumentParser], args: argparse.Namespace) -> None:
        """A nested parse sees the defaults and the flags alone."""

    def finish(self, parse: Parse, parsers: list[argparse.ArgumentParser]) -> None:
        args, catalog = parse.namespace, self._loader.catalog
        root = schema_of(parse, copy.copy(args), is_open=True).read(catalog.leaves)
        earlier = records_of(args).get(self._name)  # parses into one Namespace add up
        record = earlier if isinstance(earlier, ParseRecord) else ParseRecord({}, schema_key(catalog), self._options)
        files = (*record.files, *self._flags.files(parse.uses_for(parsers)))
        record = replace(record, root=root, files=files, above=(*record.above, *line_edits(parse, root)))
        try:
            result = record.load(self._loader)
            command: Command = result.draft.section.owner
            attributes = command.attributes(result.value)
        except ConfigError as error:
            fail(parsers[0], error.diagnostics)
        vars(args).update(attributes)
        others = {key: (key,) for key in result.value if key in attributes and key not in command.section.fields}
        names = {path: name for name, path in (command.paths | others).items() if name in attributes}
        seen = {name: repr(attributes[name]) for name in names.values()}
        keep_record(args, self._name, replace(record, names=names, seen=seen, own=frozenset(command.paths)))
