"""The name that Hydra makes of a launch's overrides, for a folder."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

_SETTINGS: dict[str, Any] = {
    "kv_sep": str,
    "item_sep": str,
    "exclude_keys": list | tuple,
    "element_resolver": str | None,
}


def key_of(word: str) -> str:
    return word.lstrip("+~").partition("=")[0]


def dirname(words: list[str], settings: Mapping[str, Any], convert: Callable[[str], str] = str) -> str:
    left_out = settings.get("exclude_keys")
    if isinstance(left_out, list | tuple):
        words = [word for word in words if key_of(word).partition("@")[0] not in left_out]
    items = (convert(word.replace("=", str(settings.get("kv_sep", "=")))) for word in sorted(words))
    return str(settings.get("item_sep", ",")).join(items)


def resolved_dirname(
    words: list[str], settings: object, resolve: Callable[[str], str], apply: Callable[[str, str], str]
) -> str:
    """What `${hydra_override_dirname:...}` gives. Raises TypeError, with the end of a sentence about the call.

    Args:
        resolve: Works out the references in a text.
        apply: Calls the resolver of a name with a text.
    """
    if not isinstance(settings, dict):
        raise TypeError("takes a mapping of its settings")
    for key, value in settings.items():
        if key not in _SETTINGS:
            raise TypeError(f"has no setting `{key}`, only {', '.join(f'`{name}`' for name in _SETTINGS)}")
        if not isinstance(value, _SETTINGS[key]):
            raise TypeError(f"takes {'a list' if key == 'exclude_keys' else 'text'} for `{key}`")

    def convert(item: str) -> str:
        item = resolve(item) if "${" in item else item
        return apply(settings["element_resolver"], item) if settings.get("element_resolver") else item

    return dirname(words, settings, convert)
