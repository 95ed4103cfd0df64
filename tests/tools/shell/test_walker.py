"""Variables, branches, functions and folders."""

import os

import pytest

from setpoint.tools.shell.text import OPEN, START


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("python t.py $UNSET x$(date) `# why` {a,b} $((1 + 2))", "? x? ?a,b} ? "),
        ("python t.py ${N:-8} ${UNSET:+--x}", "8 ?"),
        ("python t.py --a 1 > log --b 2 0</dev/null", "--a 1 --b 2"),
        ("if x; then N=1; else N=2; fi; python t.py --n $N", "--n ?"),
        ('A="--a 1"; if x; then A="$A --b"; fi; python t.py $A', "--a 1 ? --b ?"),
        ('A=(--a); [ -f x ] && A+=(--b 1); python t.py "${A[@]}"', "--a ? --b 1 ?"),
        ("if x; then A=--a; else A=--b; fi; if x; then python t.py $A; fi", "? ? ? ? ?"),
        ("M=bert; if x; then M=$M-uncased; fi; python t.py $M", "bert?"),
        ("N=1; for N in 2 3; do python t.py $N; done", "?"),
        ('N=auto; if [ "$N" != auto ]; then python t.py --n $N; fi', "--n ?"),
        ("M=all; case $M in fit) python t.py $M;; esac", "?"),
        ("N=none; A='--a 1'; source local.env; python t.py $N $A", "? --a 1"),
        ("N=none; read N; python t.py $N", "?"),
        ("N=none; (( N = 3 )); python t.py $N", "?"),
        ("N=none; declare $key=1; python t.py $N", "?"),
        ("N=none; f() { python t.py $N; }; N=3 f", "?"),
        ("N=1; f() { local a=0 N=2; }; f; (N=3); python t.py $N", "1"),
        ("f() { python t.py --n $1 $N; }; N=2; f 1", "--n 1 2"),
        ("f() { python t.py --n $1; }", "--n ?"),
        ("C=\"python t.py --a 'b c'\"; eval $C", "--a b c"),
        ("export A=--a; srun bash -c 'python t.py $A $1' _ x", "--a ?"),
        ('C="torchrun t.py"; $C --a', "--a"),
    ],
)
def test_words(launches, text, words):
    assert launches(text) == [f"t.py {words.strip()}"]


def test_a_word_is_placed_where_it_is_written(read):
    [launch] = read("# é\nA=\"--a 1 \\\n  --é='x'\"\npython t.py $A").launches
    spans = [word.span for word in launch.arguments]
    assert [(at.line, at.column, at.length) for at in spans] == [(2, 4, 3), (2, 8, 1), (3, 3, 7)]


@pytest.mark.parametrize(
    ("text", "folder"),
    [
        ("cd a && cd b;", f"{START}/a/b"),
        ("(cd a);", START),
        ("ROOT=$(pwd); cd a; cd $ROOT;", START),
        ('cd "$(dirname "$0")/..";', "/lab/scripts/.."),
        ('cd $(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd);', "/lab/scripts"),
        ("uv run --directory a", f"{START}/a"),
        ("srun --chdir=a", f"{START}/a"),
        ("cd $ELSEWHERE;", OPEN),
        ("git checkout v0.1;", OPEN),
    ],
)
def test_folders(read, text, folder):
    [launch] = read(f"{text} python t.py", os.path.join(os.sep, "lab", "scripts", "run.sh")).launches
    assert launch.folder == folder
