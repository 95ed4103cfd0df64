"""What setpoint knows of the libraries that read configs: how each is handed a class, and what it then accepts."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple


class Keys(Enum):
    """What becomes of a key that is no field."""

    REFUSED = "it is a mistake"
    IGNORED = "it has no effect, unless the model forbids it, so other code may be there to read it"
    PICKED = "the builder may pick out the keys that it passes on"


class Types(Enum):
    """Which values that do not fit their annotation are certain mistakes."""

    ALL = "the library refuses them"
    ARGUMENTS = "Python passes them on unchecked, so only the value as a whole counts, and words in a list"
    WORDS = "such annotations are often loose, so only a word for a number, a bool or a choice counts"
    NONE = "none"


class Library(NamedTuple):
    """One row of the table.

    Attributes:
        calls: Each function or class whose first argument is the declaration, as `package.name`. `*` is any package.
        methods: Those of the declared class that read a config. `**` stands for `Model(**config)`.
        keys: What becomes of an unknown key.
        types: Which misfits count.
        is_engine: It is setpoint, so all that the engine says counts.
        takes_functions: A function's parameters can be the settings.
        merges: It merges a dict with the default one, and a default may refer to other keys.
        true_is_one: It takes a bool for a number, and 1.0 for a bool.
        own_keys: The keys that it takes itself.
        own_words: The values that it takes for any type.
        frees_keys: A pattern. Where the program matches, the library takes any key.
        frees_types: The same, for values that the program's own functions read.
    """

    name: str
    calls: tuple[str, ...] = ()
    methods: tuple[str, ...] = ()
    keys: Keys = Keys.REFUSED
    types: Types = Types.ALL
    is_engine: bool = False
    takes_functions: bool = False
    merges: bool = False
    true_is_one: bool = True
    own_keys: tuple[str, ...] = ()
    own_words: tuple[str, ...] = ()
    frees_keys: str = ""
    frees_types: str = ""


SETPOINT = Library(
    "setpoint",
    calls=("setpoint.cli", "setpoint.load", "setpoint.from_namespace"),
    is_engine=True,
    takes_functions=True,
    frees_keys=r"\btolerate *=",
    frees_types=r"\btypes *=",
)

LIBRARIES = (
    SETPOINT,
    Library(
        "OmegaConf",
        calls=("omegaconf.structured",),
        merges=True,
        true_is_one=False,
        frees_keys=r"set_struct\([^)]*False|\bopen_dict\(|force_add",
    ),
    Library(
        "HfArgumentParser",
        calls=("*.HfArgumentParser", "*.TrlParser"),
        types=Types.WORDS,
        own_keys=("env",),
        frees_keys=r"allow_extra_keys *= *(?!False)|fail_with_unknown_args *= *False",
    ),
    Library("tyro", calls=("tyro.cli",), keys=Keys.IGNORED, types=Types.WORDS, takes_functions=True),
    Library(
        "draccus",
        calls=("draccus.parse", "draccus.wrap", "draccus.load", "draccus.decode", "pyrallis.parse", "pyrallis.wrap"),
        frees_types=r"decode\.register\(\s*(?:int|float|bool)\b",
    ),
    Library("dacite", calls=("dacite.from_dict",), keys=Keys.IGNORED, frees_types=r"type_hooks|check_types"),
    Library(
        "pydantic",
        calls=("pydantic.TypeAdapter", "pydantic.parse_obj_as"),
        methods=("**", "model_validate", "model_validate_json", "parse_obj", "parse_file"),
        keys=Keys.IGNORED,
        own_words=("y", "n", "t", "f"),
    ),
)

# Its defaults are its declaration, so nothing is handed to it.
YACS = Library("yacs", own_keys=("BASE", "_BASE_"), own_words=("None",))

# For a class that `[tool.setpoint.check]` names, and that no program is seen to hand to a library.
NAMED = Library("the project's settings")

# For a section that names its class.
TARGET = Library("a target", types=Types.ARGUMENTS)
REGISTRY = Library(
    "a registry",
    keys=Keys.PICKED,
    types=Types.WORDS,
    own_keys=("priority", "convert_to_iter_based", "constructor", "paramwise_cfg", "requires_grad", "module"),
)
