import json
import os
import pty
import signal
import subprocess
import sys
import textwrap
from contextlib import suppress
from pathlib import Path

import pytest
from launching import python, read, runs

from setpoint.runs.logs import LaunchLog
from setpoint.secrets.mask import Mask

TOKEN = "hf_madeUp0123456789abcdefXYZ"
HEAD = """
import json, logging, os, shutil, sys
import setpoint

logging.basicConfig(format="%(message)s")
"""
AS_FUNCTION = 'def train(lr: float = 0.1, hub_token: str = ""):\n{}\nsetpoint.cli(train, run_dir="runs")'
AS_SCRIPT = 'setpoint.cli(dict, run_dir="runs")\nif True:\n{}'


@pytest.fixture
def program(write):
    def program(body, form=AS_FUNCTION):
        return write("t.py", HEAD + form.format(textwrap.indent(textwrap.dedent(body), "    ")))

    return program


def log(name="log.txt"):
    [folder] = runs()
    return (folder / name).read_text()


@pytest.mark.parametrize("form", [AS_FUNCTION, AS_SCRIPT], ids=["function", "script"])
def test_it_has_both_streams_in_order_and_the_traceback_once(program, form):
    body = "print('one'); logging.warning('two'); print('three'); raise OSError('no data')"
    ended = python(program(body, form), status=1)
    assert ended.stdout == "one\nthree\n" and ended.stderr.count("Traceback") == 1
    assert log().startswith("one\ntwo\nthree\nTraceback (most recent call last):\n")
    assert log().endswith("\nOSError: no data\n") and log().count("Traceback") == 1


def test_the_traceback_is_kept_where_the_program_has_replaced_its_stream(program):
    python(program("sys.stderr = open('own', 'w'); 1 / 0", AS_SCRIPT), status=1)
    assert log().endswith("ZeroDivisionError: division by zero\n")


@pytest.mark.parametrize("form", [AS_FUNCTION, AS_SCRIPT], ids=["function", "script"])
@pytest.mark.parametrize(("code", "status", "text"), [("'no data'", 1, "no data\n"), ("0", 0, "")])
def test_an_exit_leaves_only_its_message(program, form, code, status, text):
    python(program(f"sys.exit({code})", form), status=status)
    assert log() == text


def test_what_was_printed_outlasts_a_kill_and_a_resume_adds_to_it(program):
    program("print('lr', lr); lr < 1 and os.kill(os.getpid(), 9)")
    python("t.py", "--run-folder=runs/a", status=-signal.SIGKILL)
    python("t.py", "--run-folder=runs/a", "--lr=2")
    first, second, *_, last = log().splitlines()
    assert (first, second, last) == ("lr 0.1", "resuming runs/a with 1 changed setting", "lr 2.0")


def test_a_secret_is_masked_even_in_pieces_and_in_the_traceback(program):
    body = "print(hub_token[:9], end=''); print(hub_token[9:]); raise KeyError(hub_token)"
    assert python(program(body), f"--hub_token={TOKEN}", status=1).stdout == f"{TOKEN}\n"
    assert log().startswith("***\n") and log().endswith("KeyError: '***'\n")


def test_a_password_that_is_a_plain_word_is_masked_after_its_name_in_a_sweep_too(write, run):
    job = """
        import setpoint

        def train(password: str = ""):
            print(f"using postgres\\n{dict(password=password)}")

        if __name__ == "__main__":
            setpoint.cli(train, run_dir="runs")
    """
    python(write("t.py", job), "password=postgres")
    run("sweep", "t.py:train", "password=postgres", "--out=runs/s")
    assert [(folder / "log.txt").read_text() for folder in runs()] == ["using postgres\n{'password': '***'}\n"] * 2


def test_a_secret_that_is_wrapped_across_lines_is_masked(program):
    token = "sk-proj-" + "".join(f"{number}aB" for number in range(10, 30))
    python(program("import rich.console; rich.console.Console(width=30).print([hub_token])"), f"--hub_token={token}")
    assert "***\n***" in log() and not any(token[start : start + 10] in log() for start in range(len(token) - 9))


def test_a_terminal_stays_one_for_a_bar_and_a_debugger(program):
    body = """
        print(sys.stdout.isatty(), sys.stderr.isatty(), sys.stdout is sys.__stdout__)
        for done in range(3):
            sys.stderr.write(f"\\r\\x1b[32m{done}/2\\x1b[0m")
        print(file=sys.stderr)
        breakpoint()
    """
    ours, theirs = pty.openpty()
    variables = os.environ | {"TERM": "dumb", "PYTHONBREAKPOINT": "pdb.set_trace"}
    with subprocess.Popen([sys.executable, program(body)], stdin=theirs, stdout=theirs, stderr=theirs, env=variables):
        os.close(theirs)
        shown = b""
        for prompts, typed in enumerate([b"p lr * 70\n", b"c\n"], 1):
            while shown.count(b"(Pdb) ") < prompts:
                shown += os.read(ours, 4096)
            os.write(ours, typed)
        with suppress(OSError):
            while os.read(ours, 4096):
                pass
    os.close(ours)
    assert b"\r\x1b[32m0/2\x1b[0m\r\x1b[32m1/2" in shown and b"7.0\r\n" in shown
    assert log().startswith("True True True\n2/2\n") and read(runs()[0], "status.json")["status"] == "done"


@pytest.mark.parametrize("mode", ["a", "w"])
@pytest.mark.parametrize("before", ["", "before\n"])
@pytest.mark.parametrize("buffering", [1, 1000])
def test_the_programs_own_log_has_only_its_lines(write, capsys, mode, before, buffering):
    write("runs/a/status.json")
    launch = LaunchLog("runs/a", Mask())
    print(before, end="")
    with open("runs/a/log.txt", mode, buffering) as own:
        for epoch in range(2):
            print("a long line of progress")
            own.write(f"[{epoch}]\n")
    launch.close(None)
    assert (log(), log("setpoint.log")) == ("[0]\n[1]\n", before + "a long line of progress\n" * 2)


def test_a_resume_tells_the_programs_lines_from_ours(program):
    body = """
        print("lr", lr)
        with open(os.environ["SETPOINT_RUN_DIR"] + "/log.txt", "a") as own:
            print([lr], file=own)
        lr < 1 and os.kill(os.getpid(), 9)
    """
    python(program(body), "--run-folder=runs/a", status=-signal.SIGKILL)
    python("t.py", "--run-folder=runs/a", "--lr=2")
    assert log() == "[0.1]\n[2.0]\n" and log("setpoint.log").startswith("lr 0.1\nresuming")


def test_a_run_that_printed_nothing_goes_on_in_the_same_log(program):
    for _ in range(2):
        python(program("pass"), "--run-folder=runs/a")
    assert log() == "resuming runs/a with the same settings\n"


def test_the_log_of_a_run_from_before_logs_is_the_programs(program):
    python(program("print('again')"), "--run-folder=runs/a")
    Path("runs/a/log.txt").write_text("its own\n")
    os.remove("runs/a/.log.txt")
    python("t.py", "--run-folder=runs/a")
    assert log() == "its own\n" and log("setpoint.log").endswith("again\n")


def test_a_program_may_empty_its_folder(program):
    python(program("print('a'); shutil.rmtree(os.environ['SETPOINT_RUN_DIR']); print('b'); 1 / 0"), status=1)
    assert log().endswith("ZeroDivisionError: division by zero\n")


def test_each_launch_of_a_process_has_its_own_log_and_leaves_the_streams_as_they_were(write):
    script = """
        import sys, setpoint

        def train(n: int):
            print("run", n)

        for n in (1, 2):
            setpoint.cli(train, argv=[f"--n={n}"], run_dir="runs")
        print("write" in vars(sys.stdout))
    """
    assert python(write("t.py", script)).stdout == "run 1\nrun 2\nFalse\n"
    assert [(folder / "log.txt").read_text() for folder in runs()] == ["run 1\n", "run 2\n"]


def test_another_ranks_traceback_is_added(program):
    body = """
        if os.environ["RANK"] == "1":
            print("unheard"); raise OSError("no shard")
        import subprocess
        print("first")
        subprocess.run([sys.executable, *sys.argv], env=os.environ | {"RANK": "1"})
        print("last")
    """
    python(program(body), RANK="0", WORLD_SIZE="2")
    assert log().startswith("first\nAnother rank failed:\nTraceback") and log().endswith("OSError: no shard\nlast\n")


def test_a_run_whose_first_rank_is_killed_after_another_failed_has_failed(program, run):
    body = """
        assert os.environ["RANK"] == "0"
        import subprocess
        subprocess.run([sys.executable, *sys.argv], env=os.environ | {"RANK": "1"})
        os.kill(os.getpid(), 15)
    """
    python(program(body), status=-signal.SIGTERM, RANK="0", WORLD_SIZE="2")
    assert run("runs", "runs").stdout.split()[2] == "failed" and "AssertionError" in log()


def test_each_kind_of_run_records_its_device(write, run):
    write(
        "t.py", HEAD + "def train(lr: float = 0.1): pass\nif __name__ == '__main__': setpoint.cli(train, run_dir='a')"
    )
    smi = write(
        "bin/nvidia-smi", "#!/bin/sh\necho '0:1, GPU-a1, NVIDIA A10, 8.6, 9'; echo '0:2, GPU-b2, NVIDIA L4, 8.9, 8'"
    )
    os.chmod(smi, 0o755)
    detecting = {"PATH": f"{os.path.abspath('bin')}:{os.environ['PATH']}"}
    python("t.py", SETPOINT_DEVICE="gfx90a")
    run("sweep", "t.py:train", "--out=b", "--devices=1", env=detecting)
    run("sweep", "t.py:train", "--out=c", "--device=gfx942")
    run("sweep", "--out=d", "--", "env", "SETPOINT_DEVICE=gfx950", sys.executable, "t.py")
    run("sweep", "t.py:train", "--out=e", env={"CUDA_VISIBLE_DEVICES": ""})
    launches = [json.loads(path.read_text()) for path in sorted(Path().glob("?/*/launch.json"))]
    assert [(launch["device"], launch["arch"]) for launch in launches] == [
        ("gfx90a", None),
        ("NVIDIA L4", "sm_89"),
        ("gfx942", None),
        ("gfx950", None),
        (None, None),
    ]
