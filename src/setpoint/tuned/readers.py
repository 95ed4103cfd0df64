"""Picks the reader for a path. Each is imported only when it is needed."""

from __future__ import annotations

import os
from collections.abc import Sequence

from setpoint.diagnostics.report import refusal
from setpoint.storage import home_expanded
from setpoint.tuned.model import Table
from setpoint.tuned.parameters import check_names
from setpoint.tuned.paths import HEADER_SUFFIXES, YAML_SUFFIXES, has_device_name


def read(path: str | os.PathLike[str] | None = None, /, *, text: str | None = None, names: Sequence[str] = ()) -> Table:
    """Read a table: a rocPRIM header, a vLLM or SGLang folder or file, a Kernel Tuner cache, or plain YAML.

    Args:
        path: The file or folder.
        text: The text of a header, in place of a file's. With a path too, its includes are found from there.
        names: For a header, your own names for the config's parameters, in order. Any other table refuses them.

    Raises:
        ConfigError: If it cannot be read at all. Single rows that cannot be read are in the table's `diagnostics`.
    """
    if not isinstance(text, str | None):
        raise refusal("bad-argument", f"`text` must be a `str`, not `{type(text).__name__}`")
    if path is None and text is None:
        raise refusal("bad-argument", "`read` needs a path, or the `text` of a header")
    name = "" if path is None else home_expanded(os.fspath(path))
    check_names(names)
    if text is not None or name.lower().endswith(HEADER_SUFFIXES):
        from setpoint.tuned.rocprim.headers import read_header

        return read_header(name, names, text)
    if names and os.path.exists(name):
        message = f"`names` renames the parameters of a rocPRIM header, but `{name}` is not one"
        raise refusal("bad-argument", message, "leave it out; `tune_params` and `--pick` give any parameter a new name")
    if os.path.isdir(name) or (name.lower().endswith(".json") and has_device_name(name)):
        from setpoint.tuned.vllm import read_vllm

        return read_vllm(name)
    if name.lower().endswith(".json"):
        from setpoint.tuned.kernel_tuner import read_cache

        return read_cache(name)
    if name.lower().endswith(YAML_SUFFIXES):
        from setpoint.tuned.plain import read_plain_table

        return read_plain_table(name)
    if not os.path.exists(name):
        raise refusal("missing-file", f"there is no file or folder `{name}`")
    remedy = "a table is a `.hpp` header, a folder of JSON files, a `.json` cache or a `.yaml` file"
    raise refusal("unreadable-file", f"the format of `{name}` is unknown", remedy)
