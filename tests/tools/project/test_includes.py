"""Files that a config names in another tool's way are followed within the project."""

import json

import pytest

import setpoint


def shown(run, path):
    done = run("show", path, "--format=json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("net: !include parts/net.yaml\nwide: ${net.size.width}", {"net": {"size": {"width": 8}}, "wide": 8}),
        ("nets: [!inc 'parts/net.yaml']", {"nets": [{"size": {"width": 8}}]}),
        ("steps: !include parts/steps.json", {"steps": [1, 2]}),
        ("!include parts/net.yaml", {"size": {"width": 8}}),
        ("<<: !include parts/net.yaml\nseed: 1", {"size": {"width": 8}, "seed": 1}),
        ("<<: !include parts/net.yaml\nsize: {depth: 2}", {"size": {"depth": 2}}),
        ("net: !include parts/child.yaml", {"net": {"size": {"width": 8, "depth": 3}}}),
        ("net:\n  _BASE_CONFIG_: conf/parts/net.yaml\n  size: {depth: 2}", {"net": {"size": {"width": 8, "depth": 2}}}),
        ("__include__: [parts/net.yaml]\nseed: 1", {"size": {"width": 8}, "seed": 1}),
    ],
)
def test_an_included_file_is_merged(write, run, check, text, expected):
    write("tools/conf/parts/net.yaml", "size: {width: 8}")
    write("tools/conf/parts/child.yaml", "_BASE_CONFIG_: net.yaml\nsize: {depth: 3}")
    write("tools/conf/parts/steps.json", "[1, 2]")
    write("tools/conf/run.yaml", b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    assert shown(run, "tools/conf/run.yaml") == expected
    assert check() == check("tools/conf/run.yaml") == []


@pytest.mark.parametrize("name", ["parts/nett.yaml", "prats/net.yaml", "parts/net.yml", "conf/parts/nett.yaml"])
@pytest.mark.parametrize("form", ["net: !include {}", "_BASE_CONFIG_: {}"])
def test_a_missing_file_has_a_hint(write, run, check, git, form, name):
    write(".gitignore", "net*.yaml")
    write("conf/parts/net.yaml", "width: 8")
    write("conf/run.yaml", form.format(name))
    assert check() == ["conf/run.yaml:1 missing-file"]
    done = run("check", ".")
    assert "did you mean `conf/parts/net.yaml`?" in done.stdout + done.stderr


@pytest.mark.parametrize(
    "name", ["/srv/net.yaml", "../../net.yaml", "${HOME}/net.yaml", "'*.yaml'", "s3://a/b.yaml", "downloads/net.yaml"]
)
@pytest.mark.parametrize("form", ["net: !include {}\nwide: ${{net.width}}", "_BASE_CONFIG_: {}\nwide: ${{width}}"])
def test_a_file_that_may_be_outside_is_no_error(write, check, git, form, name):
    write("conf/run.yaml", form.format(name))
    assert check() == []


def test_show_says_what_it_did_not_follow(write, run):
    done = run("show", write("run.yaml", "net: !include /srv/net.yaml"))
    assert done.returncode == 0
    assert "may name a file outside the project" in done.stderr


def test_a_file_that_is_ignored_or_in_another_folder_is_no_error(write, check, git):
    write(".gitignore", "local.yaml")
    write("shared/net.yaml", "width: 8")
    write("conf/run.yaml", "keys: !include local.yaml\nnet: !include net.yaml")
    assert check() == []


def test_files_that_include_each_other(write, check):
    write("conf/a.yaml", "b: !include a.yaml")
    assert check() == ["conf/a.yaml:1 cycle"]


def test_load_leaves_these_to_the_program(write):
    assert setpoint.load(dict, write("a.yaml", "_BASE_CONFIG_: b.yaml")) == {"_BASE_CONFIG_": "b.yaml"}


def test_a_base_in_the_projects_own_package(write, run, check):
    write("mmlab/__init__.py", "")
    write("configs/base.py", "net = dict(type='Net', head=dict(type='Head'))\nseed = 1")
    write("extra/configs/good.py", "_base_ = 'mmlab::base.py'\nseed = 2")
    write("extra/configs/other.py", "_base_ = 'mmother::base.py'")
    write("extra/configs/slip.py", "_base_ = 'mmlab::bsae.py'")
    net = {"type": "Net", "head": {"type": "Head"}, "_scope_": "mmlab"}
    assert shown(run, "extra/configs/good.py") == {"net": net, "seed": 2}
    assert check() == ["extra/configs/slip.py:1 missing-file"]
    assert "extra/configs/other.py" in run("check", ".").stderr


TRAIN = "import dataclasses, setpoint\n@dataclasses.dataclass\nclass Train:\n    lr: float = 1.0\n    steps: int = 1\n"


def test_a_schema_refuses_them_as_load_does(write, run, check):
    write("train.py", TRAIN), write("conf/base.yaml", "lr: 3"), write("lr.yaml", "0.1")
    write("conf/a.yaml", "lr: !include lr.yaml"), write("conf/b.yaml", "_BASE_CONFIG_: base.yaml")
    assert check("--schema=train.py:Train", "conf") == ["conf/a.yaml:1 invalid-value", "conf/b.yaml:1 unknown-key"]
    assert run("show", "--schema=train.py:Train", "conf/b.yaml").returncode != 0


@pytest.mark.parametrize(("more", "found"), [("", ["conf/b.yaml:1 unknown-key"]), ("KEY = '_BASE_CONFIG_'", [])])
def test_a_project_that_reads_with_setpoint_follows_them_only_if_it_knows_of_them(write, check, more, found):
    write("train.py", f"{TRAIN}setpoint.cli(Train)\n{more}"), write("conf/base.yaml", "lr: 3")
    write("conf/b.yaml", "_BASE_CONFIG_: base.yaml\nlr: 1\nsteps: 2")
    assert check() == check("conf/b.yaml") == found


def test_the_tag_within_text_changes_nothing(write, run):
    assert shown(run, write("a.yaml", 'note: "use !include for parts"\nw: 010'))["w"] == 10


def test_an_included_value_is_not_checked_alone(write, check):
    write("conf/a.yaml", "password: !include pw.yaml"), write("conf/pw.yaml", "swordfish"), write("conf/b.yaml", "lr:1")
    assert check() == ["conf/b.yaml:1 syntax"]
