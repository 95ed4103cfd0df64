"""What setpoint knows of the libraries that read configs: how each is handed a class, and what it then accepts."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple

ANY_PACKAGE = "*"
SPREAD = "**"  # as in `Model(**config)`


class Sign(NamedTuple):
    """What shows that a program has changed its library's ways: a keyword of the call, or a pattern in its files."""

    keywords: tuple[str, ...] = ()
    pattern: str = ""


class Keys(Enum):
    """What becomes of a key that is no field."""

    REFUSED = "it is a mistake"
    IGNORED = "it has no effect, unless the model forbids it, so other code may be there to read it"
    PICKED = "the builder may pick out the keys that it passes on"
    TAKEN = "it is kept"


class Types(Enum):
    """Which values that do not fit their annotation are certain mistakes."""

    ALL = "the library refuses them"
    ARGUMENTS = "Python passes them on unchecked, so only the value as a whole counts, and words in a list"
    WORDS = "such annotations are often loose, so only a word for a number, a bool or a choice counts"
    NONE = "none"


class Library(NamedTuple):
    """One row of the table.

    Attributes:
        name: As its users write it.
        calls: Each function or class whose first argument is the declaration, as `package.name`.
        keyword: That argument's name.
        methods: Those of the declared class that read a config.
        keys: What becomes of an unknown key.
        types: Which misfits count.
        is_engine: It is setpoint, so all that the engine says counts.
        true_is_one: It takes a bool for a number.
        merges: It merges a mapping with the default, and a reference may lead to a default or from one.
        takes_main: It takes a function for the class of that function's one parameter.
        takes_functions: A function's parameters can be the settings, and a dict can have subcommands.
        own_keys: The keys that it takes itself.
        own_words: The values that it takes for any type, in lower case.
        frees_keys: Then it takes any key.
        refuses_keys: Then it takes no unknown one.
        frees_types: Then the program's own functions may read the values.
        hides_defaults: Then the defaults are not those of the source, or some are secret.
    """

    name: str
    calls: tuple[str, ...] = ()
    keyword: str = ""
    methods: tuple[str, ...] = ()
    keys: Keys = Keys.REFUSED
    types: Types = Types.ALL
    is_engine: bool = False
    true_is_one: bool = True
    merges: bool = False
    takes_main: bool = False
    takes_functions: bool = False
    own_keys: tuple[str, ...] = ()
    own_words: tuple[str, ...] = ()
    frees_keys: Sign = Sign()
    refuses_keys: Sign = Sign()
    frees_types: Sign = Sign()
    hides_defaults: Sign = Sign()


# A structured config that is made a dict, or is merged over another, refuses no key.
_UNTYPED_AGAIN = r"(?:to_container\(|merge\([^()]*(?:\([^()]*\))?,)\s*[\w.]*structured\("

SETPOINT = Library(
    "setpoint",
    calls=("setpoint.cli", "setpoint.load", "setpoint.from_namespace"),
    is_engine=True,
    merges=True,
    takes_main=True,
    takes_functions=True,
    frees_keys=Sign((SPREAD,), r"\btolerate *= *(?:\w|[^)]*unknown-key)"),
    frees_types=Sign(("types", SPREAD)),
    hides_defaults=Sign(("default", "secrets", SPREAD)),
)

LIBRARIES = (
    SETPOINT,
    Library(
        "OmegaConf",
        calls=("omegaconf.structured", "omegaconf.merge"),
        true_is_one=False,
        merges=True,
        own_words=("y", "n"),
        frees_keys=Sign(
            pattern=r"set_struct\([^)]*False|\bopen_dict\((?:.*\n){1,3}.*merge|force_add" rf"|{_UNTYPED_AGAIN}"
        ),
    ),
    Library(
        "HfArgumentParser",
        calls=("*.HfArgumentParser", "*.TrlParser"),
        keyword="dataclass_types",
        types=Types.WORDS,
        own_keys=("env",),
        frees_keys=Sign(pattern=r"allow_extra_keys *= *(?!False)|fail_with_unknown_args *= *False"),
    ),
    Library(
        "tyro",
        calls=("tyro.cli", "tyro.from_yaml"),
        keyword="f",
        keys=Keys.IGNORED,
        types=Types.WORDS,
        takes_main=True,
        takes_functions=True,
        hides_defaults=Sign(("default",)),
    ),
    Library(
        "draccus",
        calls=(
            *("draccus.parse", "draccus.wrap", "draccus.load", "draccus.decode"),
            *("pyrallis.parse", "pyrallis.wrap", "pyrallis.load", "pyrallis.decode"),
        ),
        keyword="config_class",
        takes_main=True,
        frees_types=Sign(pattern=r"decode\.register\(\s*(?:int|float|bool)\b"),
    ),
    Library(
        "dacite",
        calls=("dacite.from_dict",),
        keyword="data_class",
        keys=Keys.IGNORED,
        refuses_keys=Sign(pattern=r"\bstrict *= *True"),
        frees_types=Sign(pattern=r"check_types|(?:type_hooks *= *\{[^}]*|cast *= *\[[^\]]*)\b(?:int|float|bool)\b"),
    ),
    Library(
        "pydantic",
        calls=("pydantic.TypeAdapter", "pydantic.parse_obj_as"),
        methods=(SPREAD, "model_validate", "model_validate_json", "parse_obj", "parse_file"),
        keys=Keys.IGNORED,
        own_words=("y", "n", "t", "f"),
    ),
)

# Its defaults are its declaration, so nothing is handed to it.
YACS = Library("yacs", own_keys=("BASE", "_BASE_"), merges=True, own_words=("none",))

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
