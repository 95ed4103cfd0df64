"""Completion scripts. Each is a table of offers and a function that looks in it, so a key press starts no program.

Users' text appears only inside quotes, and never reaches a construct that expands its argument a second time,
such as `compgen -W` or fish's `complete -a`.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable

from setpoint.output.completion import BARE, Offers

_BASH = r"""@FUNCTION@() {
    local line=${COMP_LINE:0:COMP_POINT} last='((\\.|[^[:space:]\\])*)$' word after bare= command= start= offer
    local -a before offers=()
    COMPREPLY=()
    [[ $line =~ $last ]] || return 0
    word=${BASH_REMATCH[1]}  # COMP_WORDS is split at `=` and `:` too
    read -ra before <<< "${line%"$word"}"
    after=
    ((${#before[@]} > 1)) && after=${before[${#before[@]} - 1]}
    for offer in ${before[@]+"${before[@]:1}"}; do
        case $command/$offer in @COMMANDS@) command+=/$offer ;; esac
    done
    case $word in
        *=*) start=${word%%=*}=; after=--${start#--} ;;
        -*) after=- ;;
        *) [[ $after == -* && $after != *=* ]] || bare=@BARE@ ;;
    esac
    for after in ${bare:+"$bare"} "$after"; do
    case "$command $after" in
@TABLE@
    esac
    done
    for offer in ${offers[@]+"${offers[@]}"}; do
        printf -v offer '%s%q' "$start" "$offer"
        # Readline replaces only $2, the part of the word after its last `=` or `:`.
        [[ $offer == "$word"* ]] && COMPREPLY+=("${offer:${#word} - ${#2}}")
    done
    ((${#COMPREPLY[@]})) || compopt -o default 2> /dev/null
    return 0
}
complete -o default -F @FUNCTION@ -- @PROGRAM@
"""

# A command has one completer, so all scripts share one for python, which passes on what is not theirs.
_BASH_PYTHON = r"""
_setpoint_scripts+=(@PROGRAM@ @FUNCTION@)
_setpoint_python() {
    local word index earlier=${1##*/}
    for word in "${COMP_WORDS[@]:1:COMP_CWORD - 1}"; do
        for ((index = 0; index < ${#_setpoint_scripts[@]}; index += 2)); do
            if [[ ${word##*/} == "${_setpoint_scripts[index]}" ]]; then
                "${_setpoint_scripts[index + 1]}" "$@"
                return
            fi
        done
        [[ $word == *.py ]] && break
    done
    earlier=_setpoint_earlier_${earlier//[^a-z0-9]/_}
    [[ -z ${!earlier-} ]] || "${!earlier}" "$@"
}
_setpoint_wrap() {
    local spec named=' -F ([^ ]+) '
    if ! complete -p "$1" &> /dev/null && declare -F _completion_loader > /dev/null; then
        _completion_loader "$1" || :
    fi
    if ! spec=$(complete -p "$1" 2> /dev/null); then
        complete -o default -F _setpoint_python "$1"
    elif [[ $spec =~ $named && ${BASH_REMATCH[1]} != _setpoint_python ]]; then
        printf -v "_setpoint_earlier_$1" %s "${BASH_REMATCH[1]}"
        eval "${spec/"${BASH_REMATCH[0]}"/ -F _setpoint_python }"
    fi
}
_setpoint_wrap python3
_setpoint_wrap python
"""

# zsh's own completer for python hands the words after a script to that script's completer.
_ZSH = r"""@FUNCTION@() {
    local after= bare= command= word
    local -a offers
    ((CURRENT > 2)) && after=${words[CURRENT-1]}
    for word in ${words[2,CURRENT-1]}; do
        case $command/$word in @COMMANDS@) command+=/$word ;; esac
    done
    case $PREFIX in
        *=*) after=--${${PREFIX%%=*}#--}=; compset -P 1 '*=' ;;
        -*) after=- ;;
        *) [[ $after == -* && $after != *=* ]] || bare=@BARE@ ;;
    esac
    for after in $bare "$after"; do
    case "$command $after" in
@TABLE@
    esac
    done
    _describe argument offers || _files
}
(($+functions[compdef])) || { autoload -Uz compinit && compinit -i }
compdef @FUNCTION@ @PROGRAM@
"""

_FISH = r"""function @FUNCTION@_table
@TABLE@
end
function @FUNCTION@
    set -l before (commandline -opc)
    set -l word (commandline -ct)
    set -l after ''
    set -l command ''
    set -l start ''
    set -l bare
    if set -q before[2]
        set after $before[-1]
        for earlier in $before[2..-1]
            contains -- "$command/$earlier" @COMMANDS@; and set command "$command/$earlier"
        end
    end
    switch "$word"
        case '*=*'
            set start (string split -m 1 -- = "$word")[1]=
            set after --(string replace -r -- '^--' '' $start)
        case '-*'
            set after -
        case '*'
            string match -qr -- '^-[^=]*$' "$after"; or set bare @BARE@
    end
    set -l offers (@FUNCTION@_table "$command $after")
    if not set -q offers[1]; and set -q bare[1]
        set offers (@FUNCTION@_table "$command $bare")
    end
    # Where no offer fits, the word may be a file.
    if test -z "$start"; and not string match -q -- '-*' "$word"
        string match -qr -- '^'(string escape --style=regex -- (string unescape -- "$word"; or echo)) $offers; or return
    end
    set -q offers[1]; and printf '%s\n' $start$offers
end
complete -c @PROGRAM@ -f -n '@FUNCTION@ > /dev/null' -a '(@FUNCTION@)'
"""

_FISH_PYTHON = r"""function @FUNCTION@_is_run
    contains -- @PROGRAM@ (string replace -r -- '.*/' '' (commandline -opc))
end
for python in python python3
    complete -c $python -f -n '@FUNCTION@_is_run; and @FUNCTION@ > /dev/null' -a '(@FUNCTION@)'
    complete -c $python -F -n '@FUNCTION@_is_run; and not @FUNCTION@ > /dev/null'
end
"""


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "'\\''") + "'"


def _fish_quoted(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def _case(key: str, items: list[str]) -> str:
    return f"        {_quoted(key)}) offers=(" + "".join(f"\n            {_quoted(item)}" for item in items) + ") ;;"


def _bash_row(key: str, words: dict[str, str]) -> str:
    return _case(key, list(words))


def _zsh_row(key: str, words: dict[str, str]) -> str:
    def item(word: str, about: str) -> str:
        return re.sub(r"[\\:]", r"\\\g<0>", word) + (":" + about.replace("\\", "\\\\") if about else "")

    return _case(key, [item(word, about) for word, about in words.items()])


def _fish_row(key: str, words: dict[str, str]) -> str:
    pairs = "".join(f" \\\n        {_fish_quoted(word)} {_fish_quoted(about)}" for word, about in words.items())
    return f"    test \"$argv\" = {_fish_quoted(key)}; and printf '%s\\t%s\\n'{pairs}"


SHELLS: dict[str, tuple[str, str, Callable[[str, dict[str, str]], str], Callable[[str], str]]] = {
    "bash": (_BASH, _BASH_PYTHON, _bash_row, _quoted),
    "zsh": (_ZSH, "", _zsh_row, _quoted),
    "fish": (_FISH, _FISH_PYTHON, _fish_row, _fish_quoted),
}


def shell_script(shell: str, program: str, offers: Offers, *, is_script: bool = True) -> str:
    template, after_python, row, quoted = SHELLS[shell]
    commands = [quoted(command) for command in dict.fromkeys(command for command, _ in offers)]
    parts = {
        "FUNCTION": "_setpoint_" + hashlib.sha256(program.encode()).hexdigest()[:8],
        "PROGRAM": quoted(program),
        "BARE": quoted(BARE),
        "COMMANDS": (" " if shell == "fish" else "|").join(commands),
        "TABLE": "\n".join(row(f"{command} {after}", words) for (command, after), words in offers.items()),
    }
    # In one pass, so that a placeholder in a user's text stays as it is.
    return re.sub("@([A-Z_]+)@", lambda match: parts[match[1]], template + (after_python if is_script else ""))
