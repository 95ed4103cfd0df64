"""`# setpoint: ignore` in configs."""

import pytest

IGNORE = "# setpoint: ignore"


@pytest.mark.parametrize(
    ("name", "text", "is_silenced"),
    [
        ("a.yaml", f"a: ${{gone}}  {IGNORE}", True),
        ("a.yaml", f"\ufeffb: é\r\na: ${{gone}}\t{IGNORE}[cycle, bad-reference] for now\r\n", True),
        ("a.yaml", f"a: it's ${{gone}}  # why {IGNORE}", True),
        ("a.yaml", f"a: |  {IGNORE}\n  text\n  ${{gone}}\n", True),
        ("a.yaml", f'a: "${{gone}}\n  more"  {IGNORE}', True),
        ("a.yaml", f"a: ${{gone}}  {IGNORE}[cycle]", False),
        ("a.yaml", f"a: ${{gone}}  {IGNORE}d", False),
        ("a.yaml", f"{IGNORE}\na: ${{gone}}\nb: 1  {IGNORE}", False),
        ("a.yaml", f'a: "${{gone}}  {IGNORE}"', False),
        ("a.yaml", f"a: |\n  ${{gone}}  {IGNORE}\n{IGNORE}\n", False),
        ("a.toml", f'a = "${{gone}}"  {IGNORE}', True),
        ("a.toml", f'a = "${{gone}}  {IGNORE}"', False),
        ("a.toml", f'a = """${{gone}}  {IGNORE}\n"""', False),
        ("a.py", f"# it's\na = gone  {IGNORE}", True),
        ("a.py", f"a = [gone, '{IGNORE}']", False),
    ],
)
def test_comments(write, check, name, text, is_silenced):
    assert len(check(write(name, text.encode()))) == (not is_silenced)


def test_a_line_of_a_base(write, run):
    write("base.yaml", f"a: ${{gone}}  {IGNORE}[bad-reference]")
    done = run("check", write("run.yaml", "_base_: base.yaml"))
    assert (done.returncode, done.stdout) == (0, "")


def test_a_root_that_is_named_as_hydras(write, check):
    assert check("--hydra", write("conf/a.yaml", f"a: ${{gone}}  {IGNORE}\nb: ${{lost}}")) == [
        "conf/a.yaml:2 bad-reference"
    ]


def test_a_misspelt_code_is_pointed_out(write, run):
    done = run("check", write("a.yaml", f"a: ${{gone}}  {IGNORE}[bad-referense]"))
    assert "the comment names `bad-referense`, which is no code; did you mean `bad-reference`?" in done.stdout


def test_each_config_has_its_nearest_settings(write, check):
    write("pyproject.toml", "[tool.setpoint.check]\nexclude = ['vendor']\nschemas = {'**/*.yaml' = 'train.py:Train'}")
    write("lab/pyproject.toml", "[tool.setpoint.check]\nexclude = ['old']\nschemas = {'*.yaml' = 'train.py:Train'}")
    for folder, field in ((".", "steps"), ("lab", "rate")):
        write(f"{folder}/train.py", f"import dataclasses\n@dataclasses.dataclass\nclass Train:\n    {field}: int = 1")
    for folder in ("vendor", "tests/broken"):
        write(f"{folder}/pyproject.toml", "[tool.setpoint.check]\nexclude = 1")
    write("lab/a.yaml", "rate: 1\nsteps: 1"), write("lab/old/b.yaml", "b: ["), write("vendor/c.yaml", "c: [")
    assert check() == check("--pre-commit") == check("lab") == ["lab/a.yaml:2 unknown-key"]
