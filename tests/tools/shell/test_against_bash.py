"""The words that are read are those that bash gives, and no text makes the reader fail."""

import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from setpoint.tools.shell.text import OPEN

NAMES = st.sampled_from(["A", "B_2", "LR"])
ARRAYS = st.sampled_from(["ARGS", "MORE"])
PLAIN = st.sampled_from(["--lr", "3e-4", "a.b=1", "+x=/p/q", "-1", "é", "x:y", "a,b", "50%", "@f", "=", "--k=v", "7"])
ESCAPED = st.sampled_from([r"\"", r"\$", r"\\", r"\;", "a\\\nb", r"x\ y"])
VARIABLES = st.one_of(
    NAMES.map("${{{}}}".format),
    NAMES.map("${}/".format),
    st.builds("${{{}{}{}}}".format, NAMES, st.sampled_from([":-", "-", ":+"]), st.sampled_from(["", "d", "--x 1"])),
    ARRAYS.map("${{{}[@]}}".format),
    ARRAYS.map("${{{}[*]}}".format),
)
IN_QUOTES = st.one_of(
    PLAIN, VARIABLES, st.sampled_from([" ", "\n", " \\\n  ", "'", r"\"", r"\$", r"\n", "#", "|", "[1]"])
)
PARTS = st.one_of(
    PLAIN,
    ESCAPED,
    VARIABLES,
    st.lists(IN_QUOTES, max_size=4).map("".join).map('"{}"'.format),
    st.sampled_from(["", "$A", 'a "b"', "x  y", "\\"]).map("'{}'".format),
)
WORDS = st.lists(PARTS, min_size=1, max_size=3).map("".join)
LINES = st.lists(st.tuples(st.sampled_from([" ", "  ", "\t", " \\\n  "]), WORDS).map("".join), max_size=5).map("".join)
STATEMENTS = st.one_of(
    st.builds("{}{}{}{}".format, st.sampled_from(["", "export "]), NAMES, st.sampled_from(["=", "+="]), WORDS),
    st.builds("{}{}({}\n)".format, ARRAYS, st.sampled_from(["=", "+="]), LINES),
    st.builds("python t.py{}{}".format, LINES, st.sampled_from(["", " # why", " 2>&1", " && true"])),
    st.builds('f() {{ python t.py "$@"; }}\nf x{}'.format, LINES),
    st.builds("(A={}; python t.py $A)".format, WORDS),
)
START = "A=1; B_2='--p  q'; LR=; ARGS=(a 'b c'); MORE=()\n"
PYTHON = r"python() { printf '%s\1' " + '"$@"' + r"; printf '\2'; }" + "\n"


@pytest.mark.skipif(shutil.which("bash") is None, reason="optional: needs bash")
def test_generated_scripts(read, tmp_path):
    compared = []

    @settings(max_examples=300)
    @given(st.lists(STATEMENTS, min_size=1, max_size=5))
    def compare(statements):
        text = START + "\n".join([*statements, 'python t.py "$A" $B_2 "${ARGS[@]}"']) + "\n"
        script = read(text)
        if script.unparsed:
            return
        ran = subprocess.run(["bash", "-f", "-c", PYTHON + text], cwd=tmp_path, capture_output=True, text=True)
        ours = [[word.text for word in launch.arguments] for launch in script.launches]
        assert ours == [line.split("\1")[1:-1] for line in ran.stdout.split("\2")[:-1]]
        assert not script.cuts
        compared.append(text)

    compare()
    assert len(compared) > 200


PIECES = st.sampled_from(
    [
        *("python t.py", "torchrun", "env", "eval", "bash -c", "cd", "lab-train", "--lr", "a.b=1", "A=", "A+=(", "-m"),
        *(
            "$A",
            "${A",
            "${A[@]}",
            "${A:-",
            "$(",
            "$((",
            "`",
            "'",
            '"',
            "\\",
            "\\ ",
            "\\\n",
            "\n",
            "\n\n",
            " ",
            "    ",
            "\t",
        ),
        *("#", "(", ")", "{", "}", "[", "]", "<", ">", "<<E\n", "\nE\n", "|", "&&", ";", ";;", "=", "...", "<x>", "$"),
        *(
            "if",
            "then",
            "else",
            "fi",
            "for x in",
            "do",
            "done",
            "case",
            "in",
            "esac",
            "f()",
            "f",
            "local",
            "é",
            "😀",
            "\r\n",
        ),
        *(
            "```bash\n",
            "\n```\n",
            '"""',
            ".. code-block:: sh\n\n  ",
            "> ",
            "$ ",
            "<!--",
            "-->",
            "\f",
            "\1",
            "\xa0",
            "OR",
        ),
    ]
)


@settings(max_examples=1500)
@given(st.lists(PIECES, max_size=25), st.sampled_from([" ", ""]), st.sampled_from(["a.sh", "a.md", "a.rst", "a.py"]))
def test_any_text(read, pieces, glue, name):
    frame = {"a.md": "```bash\n{}\n```\n", "a.rst": ".. code:: sh\n\n  {}\n", "a.py": '"""\npython t.py {}\n"""'}
    script = read(frame.get(name, "{}").format(glue.join(pieces)), name)
    words = [word for launch in script.launches for word in (launch.program, *launch.arguments)]
    for at in filter(None, [*(word.span for word in words), *(cut.at for cut in script.cuts)]):
        assert 1 <= at.column <= len(script.source.line(at.line)) + 1
    assert all(lines.start <= lines.stop for lines in script.statements())


@pytest.mark.parametrize(
    "text",
    [
        "A=xxxxxxxxxx\n" + 'A="$A $A"\n' * 60 + "python t.py $A",
        "A=(x)\n" + 'A+=("${A[@]}")\n' * 60 + 'python t.py "${A[@]}"',
        "A=" + "x" * 50_000 + "\n" + "B+=$A\n" * 50 + "python t.py $B",
    ],
    ids=["doubled", "array", "appended"],
)
def test_a_value_that_grows_without_end_is_open(read, text):
    [launch] = read(text).launches
    assert any(OPEN in word.text for word in launch.arguments)


@pytest.mark.parametrize(
    "text",
    [
        "f0() { :; }\n" + "".join(f"f{n + 1}() {{ f{n}; f{n}; }}\n" for n in range(40)) + "f40",
        "( " * 2000 + "python t.py" + " )" * 2000,
        'A="eval \\$A"; eval $A',
        "python t.py --x 1".encode("utf-16").decode("latin-1"),
        "if true; then\npython t.py --x",
    ],
    ids=["calls", "nesting", "eval", "UTF-16", "syntax"],
)
def test_a_script_that_cannot_be_followed_is_counted(read, text):
    script = read(text)
    assert (script.unparsed, script.launches, script.cuts) == (1, [], [])
