import pytest


@pytest.mark.parametrize(
    ("command", "program"),
    [
        ("X=1 python3.11 -u -W ignore t.py", "t.py"),
        ("python -m lab.train", "lab.train"),
        ("torchrun --standalone --nproc-per-node 2 t.py", "t.py"),
        ("torchrun $DISTRIBUTED -m lab.train", "lab.train"),
        ("python -m torch.distributed.launch --use_env t.py", "t.py"),
        ("accelerate launch --config_file a.yaml --multi_gpu t.py", "t.py"),
        ("deepspeed --include localhost:0 --module lab.train", "lab.train"),
        ("srun -N 2 --gres gpu:8 torchrun t.py", "t.py"),
        ("mpirun -np 8 -x PATH python t.py", "t.py"),
        ("uv run --extra gpu t.py", "t.py"),
        ("uv run python t.py", "t.py"),
        ("uv run lab-train", "lab-train"),
        ("nohup " + "env " * 40 + "./t.py", "./t.py"),
        ("ray job submit --no-wait -- python t.py", "t.py"),
        ("$LAUNCHER t.py", "t.py"),
    ],
)
def test_the_program_behind_a_launcher(launches, command, program):
    assert launches(f"{command} --lr 1") == [f"{program} --lr 1"]


@pytest.mark.parametrize(
    "command",
    [
        "echo python t.py",
        "! python t.py",
        "python -c 'print(1)' t.py",
        "uv run pytest src/t.py",
        "poetry run black src/t.py",
        "sudo cp src/t.py /opt",
        "docker run image python t.py",
    ],
)
def test_another_tools_argument_is_no_program(launches, command):
    assert launches(f"{command} --lr 1") == []


def test_a_config_after_an_open_program_is_no_program(launches):
    assert launches("torchrun $PROGRAM --config net.py") == ["? --config net.py"]


def test_a_command_that_a_program_submits(launches):
    assert launches(r"python submit.py -- source a.sh \&\& python t.py --a \&\& ls --b")[1:] == ["t.py --a"]


def test_mpiruns_next_program_is_not_an_argument(launches):
    assert launches("mpirun -n 1 python t.py --a : -n 1 python t.py --b") == ["t.py --a"]
