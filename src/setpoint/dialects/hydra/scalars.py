"""What an untyped scalar is to Hydra: YAML 1.1 in a file, and its own grammar in an override or an argument."""

from __future__ import annotations

import re

from setpoint.formats.nodes import PLAIN, WORD, ScalarNode
from setpoint.formats.untyped import is_quoted

_SPELLINGS = {True: "yes true on", False: "no false off", None: "null"}
_FILE_WORDS: dict[str, object] = {"": None, "~": None} | {
    spelling: value
    for value, words in _SPELLINGS.items()
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
}
_USUAL_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*+)(\.[0-9]++)?(e-[0-9]++)?")
_FILE_NUMBER = (  # most trees never need it, and it takes long to compile
    r"(?P<decimal>[-+]?(?:0|[1-9][0-9_]*+))"
    r"|(?P<based>[-+]?0(?:b[01_]++|x[0-9a-fA-F_]++|[0-7_]++))"
    r"|(?P<sexagesimal>[-+]?(?:[1-9][0-9_]*+(?::[0-5]?[0-9])++|[0-9][0-9_]*+(?::[0-5]?[0-9])++\.[0-9_]*+))"
    r"|(?P<special>[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))"
    r"|[-+]?[0-9]++(?:_[0-9]++)*+(?:\.[0-9_]*+(?:[eE][-+]?[0-9]++)?|[eE][-+]?[0-9]++)"
    r"|(?:[-+]?[0-9][0-9_]*+\.[0-9_]*+|\.[0-9][0-9_]*+)(?:[eE][-+][0-9]++)?"
)
_WHOLE = r"(?:0|[1-9](?:_?[0-9])*+)"
_DIGITS = r"[0-9](?:_?[0-9])*+"
_POINTED = rf"(?:{_WHOLE}?\.{_DIGITS}|{_WHOLE}\.)"
_WORD_NUMBER = rf"[-+]?(?:(?P<whole>{_WHOLE})|{_POINTED}|(?:{_POINTED}|{_WHOLE})e[-+]?{_DIGITS}|inf|nan)"
_WORDS = {"null": None, "true": True, "false": False}
_MAX_DIGITS = 3000


def read_scalar(node: ScalarNode) -> object:
    text = node.text
    if node.style != PLAIN:
        return text[1:-1] if node.style == WORD and is_quoted(text) else _read_word(text)
    if text in _FILE_WORDS:
        return _FILE_WORDS[text]
    if text[0] not in "0123456789+-." or len(text) > _MAX_DIGITS:
        return text
    if match := _USUAL_NUMBER.fullmatch(text):
        return float(text) if match.lastindex else int(text)
    if "/" in text or not (match := re.fullmatch(_FILE_NUMBER, text)):
        return text
    digits = text.replace("_", "")
    try:
        match match.lastgroup:
            case "decimal":
                return int(digits)
            case "based":
                return int(digits, 0 if "x" in digits or "b" in digits[:3] else 8)
            case "sexagesimal":
                parts = [float(part) if "." in part else int(part) for part in digits.lstrip("+-").split(":")]
                return sum(part * 60**power for power, part in enumerate(parts[::-1])) * (-1 if text[0] == "-" else 1)
        return float(digits.replace(".", "") if match.lastgroup == "special" else digits)
    except (ValueError, OverflowError):  # `0x_`
        return text


def _read_word(text: str) -> object:
    if (lower := text.lower()) in _WORDS:
        return _WORDS[lower]
    if not text or len(text) > _MAX_DIGITS or (lower[0] not in "0123456789+-." and lower not in ("inf", "nan")):
        return text
    if not (match := re.fullmatch(_WORD_NUMBER, lower)):
        return text
    return int(text) if match["whole"] else float(text)
