"""`python preloaded.py COMMAND` imports that command, and forks a `python -m setpoint` for each request.

It imports nothing else that the program would not have by then, so a fork is in the state of a new process.
"""

import gc
import importlib
import marshal
import os
import runpy
import select
import sys


def drained(*pipes):
    data = dict.fromkeys(pipes, b"")
    waiting = list(pipes)
    while waiting:
        for pipe in select.select(waiting, [], [])[0]:
            if chunk := os.read(pipe, 1 << 16):
                data[pipe] += chunk
            else:
                waiting.remove(pipe)
                os.close(pipe)
    return data.values()


def serve():
    """Returns only in a fork, with its request."""
    while sys.stdin.buffer.peek():
        request = marshal.load(sys.stdin.buffer)
        (out, to_out), (err, to_err) = os.pipe(), os.pipe()
        if not (pid := os.fork()):
            for number, descriptor in enumerate([os.open(os.devnull, os.O_RDONLY), to_out, to_err]):
                os.dup2(descriptor, number)
                os.close(descriptor)
            os.close(out), os.close(err)
            return request
        os.close(to_out), os.close(to_err)
        output = drained(out, err)
        with open(1, "wb", closefd=False) as replies:
            marshal.dump((os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), *output), replies)
    sys.exit()


if __name__ == "__main__":
    del sys.path[0]
    importlib.import_module("setpoint.commands.main")
    importlib.import_module(f"setpoint.commands.{sys.argv[1]}")
    gc.freeze()  # a collection in a fork would touch, and so copy, every page of the heap
    sys.orig_argv, folder, variables = serve()
    sys.argv[1:] = sys.orig_argv[3:]
    os.environ.clear()
    os.environ.update(variables)
    os.chdir(folder)
    if not sys.flags.safe_path:
        sys.path.insert(0, os.getcwd())
    runpy.run_module("setpoint", run_name="__main__", alter_sys=True)
