"""The keys of a file that steer the merge instead of setting a value. Each dialect names its own."""

from __future__ import annotations

from collections.abc import Mapping


class Includes:
    """A top-level key that names a file or a list of them.

    Args:
        stays: Whether the key is also a setting.
        own_keys: The top-level keys that a file does not inherit.
        replaces: The key with which a top-level section replaces that of a base.
        home: The name of a folder in one of those above the file, in which a base may be instead.
    """

    def __init__(
        self, key: str, *, stays: bool = False, own_keys: tuple[str, ...] = (), replaces: str = "", home: str = ""
    ) -> None:
        self.key = key
        self.stays = stays
        self.own_keys = own_keys
        self.replaces = replaces
        self.home = home


class Directives:
    """One dialect's keys.

    Args:
        bases: The keys that name files to apply first, in the order in which they apply.
        aliases: Further spellings of one of those, in lower case. Such a key cannot stand beside another base key.
        replace_when: The keys that make a mapping replace what earlier layers set, and the value that does so.
        includes: How a file names its bases at its top level only, where the key is data anywhere else.
        trusts_text: Whether curly quotes and unusual spaces are meant, as in a prompt.
        follows_links: Whether `!include` and its kin stand for a file, and a base may be outside the project.
    """

    __slots__ = ("aliases", "bases", "follows_links", "includes", "initials", "replace_when", "trusts_text")

    def __init__(
        self,
        bases: tuple[str, ...] = (),
        aliases: Mapping[str, str] | None = None,
        replace_when: Mapping[str, bool] | None = None,
        *,
        includes: Includes | None = None,
        trusts_text: bool = False,
        follows_links: bool = False,
    ) -> None:
        self.follows_links = follows_links
        self.includes = includes
        self.trusts_text = trusts_text
        self.bases = bases
        self.aliases = aliases or {}
        self.replace_when = replace_when or {}
        self.initials = {key[0] for key in (*bases, *self.aliases, *self.replace_when)}

    def __contains__(self, key: str) -> bool:
        return key in self.bases or key in self.replace_when or key.lower() in self.aliases


NO_DIRECTIVES = Directives()
NATIVE_DIRECTIVES = Directives(
    bases=("_BASE_MODEL", "_BASE_RUN", "_BASE"),
    aliases={"_base_": "_BASE"},
    replace_when={"_inherited_": False, "_delete_": True},
)
# A project's own loader follows these, from the file's folder or from one above it.
LINK_KEYS = ("_BASE_CONFIG_", "__include__")
LINK_TAGS = ("!include", "!!include", "!inc", "!include_yaml", "!include-yaml", "!yaml_include")
LINKING_DIRECTIVES = Directives(
    bases=(*NATIVE_DIRECTIVES.bases, *LINK_KEYS),
    aliases=NATIVE_DIRECTIVES.aliases,
    replace_when=NATIVE_DIRECTIVES.replace_when,
    follows_links=True,
)
DIALECT_KEYS = {"include": "lm-eval", "defaults": "nemo-rl", "base_config": "maxtext"}  # each names a file's bases
