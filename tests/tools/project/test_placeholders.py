"""Text that something else fills in is no mistake."""

import pytest


def test_a_section_of_a_job_file_is_a_config_of_its_own(write, run, check):
    text = "command: train ${rank}\nsettings:\n  width: 8\n  net: {a: '${width}', b: '${widht}', c: '${command}'}"
    write("job.yaml", text)
    assert check() == ["job.yaml:4 bad-reference"]
    done = run("check", ".")
    assert "did you mean `width`" in done.stdout + done.stderr


def test_a_file_that_its_program_puts_under_a_key(write, check):
    write("part.yaml", "run: {name: a}\nlog: ${folder}/${training.run.name}\nslip: ${run.nmae}")
    assert check() == ["part.yaml:3 bad-reference"]


@pytest.mark.parametrize(
    ("page", "command", "is_given"),
    [
        ("README.md", 'python train.py --config conf/run.yaml text.prompt="a cat"', True),
        ("go.sh", "python train.py conf/run.yaml \\\r\n  --text.prompt=cat", True),
        ("go.sh", "python train.py conf/rerun.yaml text.prompt=cat", False),
        ("go.sh", "python train.py conf/run.yaml text.prompts=cat other.text.prompt=cat", False),
        ("go.sh", "cat conf/run.yaml\npython train.py text.prompt=cat", False),
    ],
)
def test_a_key_that_the_launch_of_the_file_gives(write, check, page, command, is_given):
    write(page, command)
    write("conf/run.yaml", "text: {size: 1}\ntag: ${text.prompt}")
    assert check() == ([] if is_given else ["conf/run.yaml:2 bad-reference"])


def test_a_section_of_any_other_file_is_not(write, check):
    write("run.yaml", "net:\n  width: 8\n  hidden: ${width}")
    assert check() == ["run.yaml:3 bad-reference"]


@pytest.mark.parametrize(
    ("source", "is_error"),
    [
        ("import string", False),
        ("# like hydra, but simpler", False),
        ("from omegaconf import DictConfig", True),
        ("import os, setpoint", True),
    ],
)
def test_a_reference_needs_a_library_that_reads_it(write, check, source, is_error):
    write("train.py", source)
    write("conf/run.yaml", "out: ${folder}/log\nname: ${name}")
    assert check() == (["conf/run.yaml:1 bad-reference", "conf/run.yaml:2 cycle"] if is_error else [])


def test_a_slip_among_references_that_work_is_then_a_warning(write, run, check):
    write("train.py", "import yaml")
    write("conf/run.yaml", "width: 8\na: ${width}\nb: ${widht}\nc: ${folder}")
    assert check() == ["conf/run.yaml:3 bad-reference"]
    assert run("check", ".").returncode == 0


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("conf/b.yaml", "rate: %rate%"),
        ("conf/b.yaml", "rate: @RATE@"),
        ("conf/b.yaml", "rates: [{{rate}}, 2]"),
        ("conf/b.yaml", "out: {folder}/log"),
        ("conf/b.yaml", "a: 1\n<% if big %>\nb: 2"),
        ("conf/b.yaml", "a: 1\n{# note #}\nb: 2"),
        ("conf/b.json", '{"rate": ${rate}}'),
        ("conf/b.json", '{"rate": {{ rate }}}'),
        ("conf/b.toml", "rate = <RATE>"),
        ("conf/b.toml", "rate = $rate"),
        ("conf/b.tmpl.yaml", "rate: ${learning}"),
        ("templates/b.yaml", "rate: ${learning}"),
        ("{{cookiecutter.name}}/b.yaml", "a: 1\na: 2"),
    ],
)
def test_a_template_is_passed_over(write, run, name, text):
    write("conf/a.yaml", "a: 1")
    write(name, text)
    assert run("check", ".").stderr.splitlines()[1::2] == [
        "passed over: 1 file of data, of tests or of other tools",
        "1 file, 0 errors, 0 warnings",
    ]


@pytest.mark.parametrize(
    ("name", "text", "code"),
    [
        ("conf/b.yaml", "a: 1\nprompt: '{{x}}': 2", "syntax"),
        ("conf/b.yaml", "a: 1\nday: %Y%m%d", "syntax"),
        ("conf/b.yaml", "root: a\n  glob: shard-{id}.tar", "syntax"),
        ("conf/b.yaml", "root: a\n  cache: $HOME/x", "syntax"),
        ("conf/b.yaml", "a: 1\npad: <pad>: x", "syntax"),
        ("conf/b.yaml", "root: a\nckpt: ${root/ckpt", "bad-reference"),
        ("conf/b.yaml", "Model: {d: 1}\nx: ${Modle.d}", "bad-reference"),
        ("conf/b.yaml", "DATA_DIR: a\nx: ${DATA_DRI}", "bad-reference"),
        ("conf/b.yaml", "image: [224, 224]\ndata: {size: 1, crop: '${size}'}", "bad-reference"),
        ("conf/b.yaml", "lr: 1\nscript: run ${lrr} ${rank}", "bad-reference"),
        ("conf/chat_template.yaml", "name: a\nb: ${nmae} ${other}", "bad-reference"),
        ("conf/b.yaml", "a: <RATE>\na: <SIZE>", "duplicate-key"),
        ("conf/template.yaml", "width: 8\nb: ${widht}\nc: ${width}", "bad-reference"),
    ],
)
def test_a_slip_near_a_placeholder_is_still_found(write, check, name, text, code):
    write(name, text)
    assert check() == [f"{name}:2 {code}"]


def test_variables_of_a_shell_and_values_of_a_chart(write, check):
    write("cluster.yaml", "subnet: ${SubnetId}\nstem: echo ${file%.txt}")
    write("chart/Chart.yaml", "name: a")
    write("chart/values.yaml", "a: ${pod}")
    assert check() == []


def test_excused_references_are_counted(write, run):
    write("job.yaml", "home: ${HOME}\ncommand: train ${rank}")
    assert "left open: 2 references" in run("check", ".").stderr


def test_a_reference_into_a_package_s_own_defaults(write, check):
    write("lab/configs/defaults.yaml", "env: {folder: a}\nmodel: {width: 1}")
    write("projects/configs/a.yaml", "out: ${env.folder}\nmodel: {depth: 1}\nsize: ${model.dpeth}")
    assert check() == ["projects/configs/a.yaml:3 bad-reference"]


def test_the_script_of_a_ci_job(write, check):
    write("configs/ci.yaml", "train:\n  script:\n    - echo ${folders[@]}\n  out: ${absent}")
    assert check() == ["configs/ci.yaml:4 bad-reference"]
