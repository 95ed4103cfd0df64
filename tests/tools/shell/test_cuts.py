import pytest

HEAD = "python t.py \\\n"


@pytest.mark.parametrize("name", ["run.sh", "README.md"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("  a=1 \\ \n  b=2", 2, "a space after the backslash ends the command"),
        ("  a=1 \\  # why\n  b=2", 2, "a comment after the backslash ends the command"),
        ("  a=1 \\\n  # why \\\n  b=2", 3, "a comment between its lines ends the command"),
        ("  a=1\n  b=2", 2, "the command ends here, as the line has no backslash"),
        ("a=1\nb=2 \\", 2, "the command ends here, as the line has no backslash"),
        ("  a=1  # why \\\n  b=2", 2, "a comment ends the command"),
        ("  a=1 \\\\\n  b=2", 2, "two backslashes do not continue the line"),
        ("  a=1 b=2 \\ ", 2, "this backslash is not at the end of its line, so it gives the program a space"),
    ],
)
def test_a_cut_is_found_and_the_lost_words_are_kept(read, name, line_end, text, line, message):
    is_page = name.endswith(".md")
    whole = f"```sh\n{HEAD}{text}\n```\n" if is_page else f"{HEAD}{text}\n"
    script = read(whole.replace("\n", line_end), name)
    assert [(cut.at.line - is_page, cut.message, cut.severity) for cut in script.cuts] == [(line, message, "error")]
    assert [word.text for word in script.launches[0].arguments] == ["a=1", "b=2"]


@pytest.mark.parametrize(
    ("text", "line"),
    [(f"{HEAD}  --a \\\n\n  --b", 2), ("A=1 \\\n# B=2 \\\npython t.py", 2), ("make all\n--jobs 2", 1)],
)
def test_further_cuts(read, text, line):
    assert [cut.at.line for cut in read(text).cuts] == [line]


@pytest.mark.parametrize(
    "text",
    [
        f"{HEAD}  --a \\\n  # --b\n\nN=1",
        f"{HEAD}  --a \\\n\npython u.py",
        f"{HEAD}  a=1\nstatus=$?",
        f"for x in 1; do\n{HEAD}  --a \\\n  # --b\n  echo done\ndone",
        "A=(\n  --a  # why\n  --b\n)",
        'A="--a\n  --b \\ \n  --c"',
        "cat <<E\nusage: x\n  --help\nE",
        "case $1 in\n  -h | --help) usage;;\n  --fast)\n    N=1\n    ;;\n  --n=*) N=2;;\nesac",
        "N=`grep \\#0 a`\nM=1",
        f"{HEAD}  `# why` \\\n  --a",
        "if [[ $A\n  -gt 1 ]]; then x; fi",
    ],
)
def test_nothing_is_cut(read, text):
    script = read(text)
    assert (script.cuts, script.unparsed) == ([], 0)


@pytest.mark.parametrize(
    "text",
    [
        f"{HEAD}  --a 1 \\\n  ...\n  --b",
        f"{HEAD}  --a 1\n  OR\n  --b 1",
        "python t.py\n  [--a A]\n  [--b]",
        "python t.py\n\n--lr  the rate",
        "--a 1 \\ # why\n--b 2",
    ],
)
def test_nothing_is_cut_on_a_page(read, text):
    assert read(f"```sh\n{text}\n```", "README.md").cuts == []


def test_a_page_that_has_left_out_all_backslashes_gets_one_warning(read):
    cuts = read("```sh\npython t.py\n  --a\n  --b ..\\data\n```", "README.md").cuts
    assert [(cut.at.line, cut.severity) for cut in cuts] == [(2, "warning")]


def test_a_page_that_explains_a_command_between_its_lines_gets_one_error(read):
    [cut] = read(f"```sh\n{HEAD}  # data\n  a.b=1 \\\n\n  # model\n  c.d=1\n```", "README.md").cuts
    assert (cut.at.line, cut.notes[-1]) == (3, "comments or empty lines cut it in 1 more place")
