"""What a credential looks like, by its name or by its form. The patterns are compiled when they are first used."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator
from functools import cache, lru_cache

from setpoint.secrets.scrubber import DISTINCTIVE, Stretch

UNMISTAKABLE = 12  # characters of a secret that no other value has by chance
SHORTEST_FORM = 10  # characters; a shorter text is a credential only by its name

# How surely a name is a credential's. Under a `LIKELY` or `POSSIBLE` name, the value must look like one too.
UNLIKELY, POSSIBLE, LIKELY, SURE = range(4)

_SERVICES = "access|anthropic|api|auth|aws|azure|comet|license|mlflow|neptune|openai|private|secret|subscription|wandb"
_ISSUERS = "account|admin|app|bot|client|consumer|gh|github|gitlab|hf|hub|huggingface|oauth|sas|session|slack|telegram"
_SURE_NAME = (
    rf"(^|_)(({_SERVICES})_?(keys?|token)|({_ISSUERS}|bearer|refresh)_?token|secret|authorization|oss_[as]k)$"
    r"|pass(words?|wd|phrase)$|_pwd$|(^|_)(db|smtp)_pass$"
)
_LIKELY_NAME = r"^token$|(^|_)(auth|credentials?|secrets)$"
_POSSIBLE_NAME = rf"(^|_)(tokens?|pat|sig|({_ISSUERS})_?key|use_wandb)$"  # `hf_key` often names a tensor
_PLACEHOLDER = (
    r"(?is)(?u:\W*)|(.)\1*|none|null|true|false|yes|no|on|off|auto|empty|unused|todo|string|change[-_]?me|bearer ?"
    r"|(dummy|fake|placeholder|not?)([-_ ][a-z]+)*"
    r"|<.*>|\[.*\]|\{.*\}|\$\(.*|%\(?\w+\)?s?%?|(.*[\W_])?your[\W_].*|.*(x{4}|\.\.\.|\*\*\*)"
    r"|(?-i:\$?[A-Z]{1,12}(_[A-Z0-9]+)*|\$[a-z_]+)"  # the name of a variable
    r"|(~|\.\.?)/.*|(/[\w.-]{1,19})+|.*\.(json|pem|txt|key|ya?ml|env)"
)
# Logs and notebooks are large, so what a pattern may read before it fails is bounded.
_TOKEN = (
    r"(?:hf_|api_org_|gh[pousr]_|gsk_|r8_|npm_|xai-|pplx-|dapi|[sr]k_live_)[A-Za-z0-9]{20,}"
    r"|(?:sk-|github_pat_|glpat-|xox[abeprs]-|wandb_v1_|nvapi-|pypi-AgE|ya29\.)(?=[\w-]{0,60}[A-Za-z0-9]{16})[\w-]{20,}"
    r"|A[KS]IA[A-Z0-9]{16}\b|AIza[\w-]{35}|eyJ[\w-]{10,500}+\.eyJ[\w-]{10,}\.[\w-]{10,}"
)
_IN_CONTEXT = (
    r"://?[^\s/:@'\"]{0,200}:(?!\d+[/?,])([^\s/'\"]{1,500})@",  # a URL's password; a `Path` keeps one slash
    r"://?([A-Za-z0-9]{32,200})@",
    r"Bearer (?=[\w.~+/-]{0,200}\d)([\w.~+/-]{16,}=*)",
    r"wandb login(?: --?\S{1,80}){0,4} ['\"]?((?:local-)?[0-9a-f]{40})",
    r"auth ?= ?\(['\"][^'\"]{0,200}['\"], ?['\"]([^'\"]{1,500})['\"]",  # a user and a password
    r"hooks\.slack\.com/services/([\w/]{20,})",
    r"discord\.com/api/webhooks/([\w/-]{20,})",
    r"PRIVATE KEY(?: BLOCK)?-----(?=[\s\S]{0,200}?[A-Za-z0-9+/]{40})(?:\s|\\n)*"
    r"([\s\S]{1,12000}?(?=(?:\s|\\n){0,40}-----END)|[A-Za-z0-9+/=\s]{40,})",
)
_SETTING = r"(?<![\w.-])([\w.-]{3,80}+)=([^\s,;&'\"`(){}\[\]\\]++)(?![(\[{])"  # in a query, or in `a=1,b=2`
_VARIABLE = r"\$\{\s*(?:oc\.)?env:\s*(\w+)\s*(?:,\s*['\"]?([^\s'\"${}]+)['\"]?\s*\})?"


@cache
def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.ASCII)


@lru_cache(4096)
def rank_of(name: str) -> int:
    """For a key, which may be dotted, a flag or a variable."""
    lower = name.lower()
    if not any(
        word in lower for word in ("key", "token", "secret", "pa", "pwd", "auth", "cred", "sig", "oss_", "wandb")
    ):
        return UNLIKELY
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower().replace("-", "_").strip("_+~")
    last = words.rpartition(".")[2]
    if _pattern(_SURE_NAME).search(last) or _pattern(_SURE_NAME).search(words.replace(".", "_")):
        return SURE
    if _pattern(_LIKELY_NAME).search(last):
        return LIKELY
    return POSSIBLE if _pattern(_POSSIBLE_NAME).search(last) else UNLIKELY


@lru_cache(4096)
def rank_at(path: tuple[str, ...]) -> int:
    """An item counts by its list's name. `wandb.key` reads as `wandb_key`, and `api_keys.openai` may be one."""
    while path and path[-1].isdigit():
        path = path[:-1]
    if len(path) < 2:
        return rank_of(path[0]) if path else UNLIKELY
    if path[-1].lower() in ("key", "token"):
        return rank_of(".".join(path[-2:]))
    if path[-2].endswith("s") and rank_of(path[-2]) >= LIKELY:
        return max(rank_of(path[-1]), POSSIBLE)
    return rank_of(path[-1])


def is_credential(rank: int, text: str) -> bool:
    """Whether the whole value is one, under a name of this rank."""
    if rank == UNLIKELY or _is_placeholder(text):
        return False
    if rank == SURE:
        return True
    if not _pattern(r"[\w+/=.:~-]+").fullmatch(text):
        return False
    if rank == LIKELY and is_distinctive(text) and _pattern(r"[A-Za-z]\d|\d[A-Za-z]").search(text):
        return True
    runs = _pattern(r"[A-Za-z0-9]{16,}|[0-9a-f-]{36}").findall(text)
    return any(not run.isalpha() and not run.isdigit() for run in runs)


def _is_placeholder(text: str) -> bool:
    if "}" in text.partition("${")[2]:
        return True
    return len(text) <= 200 and bool(_pattern(_PLACEHOLDER).fullmatch(text))


def is_distinctive(text: str) -> bool:
    """Whether it can be masked wherever it stands. A plain word or a number would take other text with it."""
    return len(text) >= 16 or (len(text) >= DISTINCTIVE and not text.isalpha() and not text.isdigit())


def forms_in(text: str, public: Collection[str] = ()) -> Iterator[Stretch]:
    """Where any text holds credentials that tell themselves. Settings of the `public` names are none."""
    if len(text) < SHORTEST_FORM:
        return
    if len(text) >= 20:
        for match in _pattern(_TOKEN).finditer(text):
            if _starts_word(text, match.start()) and not _is_placeholder(match[0]):
                yield match.span()
    if ":/" in text or "Bearer " in text or "PRIVATE KEY" in text or "wandb login" in text or "auth" in text:
        for pattern in _IN_CONTEXT:
            yield from (match.span(1) for match in _pattern(pattern).finditer(text) if not _is_placeholder(match[1]))
    for match in _pattern(_SETTING).finditer(text) if "=" in text else ():
        name, value = match.groups()
        if is_credential(rank_of(name), value) and not is_code(value) and name.rpartition(".")[2] not in public:
            yield match.span(2)
    for match in _pattern(_VARIABLE).finditer(text) if "env:" in text else ():
        if match[2] and is_credential(rank_of(match[1]), match[2]):
            yield match.span(2)


def _starts_word(text: str, start: int) -> bool:
    """In JSON and in a `repr`, an escaped line break comes right before it."""
    return not text[start - 1 : start].isalnum() or text[start - 2 : start - 1] == "\\"


def is_code(value: str) -> bool:
    """Whether a value without quotes could be a name in a program, as in `api_key=cfg.api_key`."""
    return bool(_pattern(r"(?:[A-Za-z_]\w*\.)+[A-Za-z_]\w{0,30}|[A-Za-z_]{1,30}\d?:?").fullmatch(value))


def unfinished(text: str, most: int) -> int:
    """Where a credential may start that more text would complete, among the last `most` characters."""
    earliest = max(0, len(text) - most)
    block = text.rfind("-----BEGIN", earliest)
    if block >= 0 and not _pattern(r"-----END[A-Z ]*-----\s").search(text, block):
        return block
    start = max(text.rfind(space, earliest) for space in " \t\r\n") + 1
    if text.endswith("Bearer ", 0, start):
        start -= len("Bearer ")
    return max(start, earliest)


def variables_in(text: str) -> list[str]:
    """The names that its `${oc.env:...}` read."""
    return [match[1] for match in _pattern(_VARIABLE).finditer(text)] if "env:" in text else []


def in_environment() -> dict[str, str]:
    """The name of each variable that holds a credential, by its value."""
    named = sorted((name for name in os.environ if rank_of(name)), reverse=True)
    return {os.environ[name]: name for name in named if is_credential(rank_of(name), os.environ[name])}


def is_secret_variable(name: str) -> bool:
    value = os.environ.get(name, "")
    return rank_of(name) >= LIKELY or value in in_environment() or any(forms_in(value))
