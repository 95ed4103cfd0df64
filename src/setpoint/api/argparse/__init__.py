"""The bridge to programs that keep their own argparse parser, and the flat forms that they pass around.

With `cli(parser)`, the parser reads the line first and is read as a schema afterwards, so that the schema knows what
the line did:

1. `own_parser` lends it setpoint's flags for one parse. They are never abbreviated. If the line has none of them, `cli`
   ends here and loads no engine.
2. `parses` notes which argument set which attribute, for `add_arguments` too. `assignments` watches custom actions.
3. `schema.readers.parsers` makes a section for each subcommand. Since a custom action does not run for a file's value,
   only its `type` and the kind of its default are checked.
4. `parser_lines` turns the line's values into overrides, which are used as they are.
5. `Section.deliver` makes the Namespace. No check calls it, so it may open files.

`tests/generated_lines.py` compares `cli` with `parse_args` on generated lines, and each saved config with its rerun. On
1,000 lines each, the parsers of timm, Megatron-LM, open_clip and torchrun show no difference.
"""
