"""What setpoint knows of the libraries that read configs: how each is handed a class, and what it then accepts."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple


class Types(Enum):
    """Which values that do not fit their annotation are certain mistakes."""

    ALL = "the library refuses them"
    ARGUMENTS = "Python passes them on unchecked, so only the value as a whole counts, and words in a list"
    WORDS = "such annotations are often loose, so only a word for a number, a bool or a choice counts"
    NONE = "none"


class Library(NamedTuple):
    """One row of the table.

    Attributes:
        calls: Each function or class that is given the declaration, as `package.name`. `*` is any package.
        methods: Those of the declared class that read a config. `**` stands for `Model(**config)`.
        types: Which misfits count.
        ignores_keys: A key that is no field has no effect on it, so other code may be there to read the key.
        merges: It merges a dict with the default one, and a default may refer to other keys.
        own_keys: The keys that it takes itself.
        frees_keys: A pattern. Where the program matches, the library takes any key.
        frees_types: The same, for values that the program's own functions read.
    """

    name: str
    calls: tuple[str, ...] = ()
    methods: tuple[str, ...] = ()
    types: Types = Types.ALL
    ignores_keys: bool = False
    merges: bool = False
    own_keys: tuple[str, ...] = ()
    frees_keys: str = ""
    frees_types: str = ""


SETPOINT = Library(
    "setpoint",
    ("setpoint.cli", "setpoint.load"),
    frees_keys=r"\btolerate *=",
    frees_types=r"\btypes *=",
)
PYDANTIC = Library(
    "pydantic",
    ("pydantic.TypeAdapter", "pydantic.parse_obj_as"),
    ("**", "model_validate", "model_validate_json", "parse_obj", "parse_file"),
    ignores_keys=True,
)
OMEGACONF = Library(
    "OmegaConf",
    ("omegaconf.structured",),
    merges=True,
    frees_keys=r"set_struct\([^)]*False|\bopen_dict\(|force_add",
)
YACS = Library("yacs", own_keys=("BASE", "_BASE_"))

LIBRARIES = (
    SETPOINT,
    PYDANTIC,
    OMEGACONF,
    Library(
        "HfArgumentParser",
        ("*.HfArgumentParser", "*.TrlParser"),
        types=Types.WORDS,
        own_keys=("env",),
        frees_keys=r"allow_extra_keys *= *(?!False)|fail_with_unknown_args *= *False",
    ),
    Library("tyro", ("tyro.cli",), types=Types.WORDS, ignores_keys=True),
    Library(
        "draccus",
        tuple(
            f"{package}.{name}" for package in ("draccus", "pyrallis") for name in ("parse", "wrap", "load", "decode")
        ),
        frees_types=r"decode\.register\(\s*(?:int|float|bool)\b",
    ),
    Library("dacite", ("dacite.from_dict",), ignores_keys=True, frees_types=r"type_hooks|check_types|\bcast *="),
)

# A class that `[tool.setpoint.check]` names, and that no program is seen to hand to a library.
NAMED = Library("the project's settings")

# How a section names the class that it is for.
TARGET = Library("a target", types=Types.ARGUMENTS)
REGISTRY = Library(
    "a registry",
    types=Types.WORDS,
    own_keys=("priority", "convert_to_iter_based", "constructor", "paramwise_cfg", "requires_grad", "module"),
)
