"""Runs the `setpoint` program as a process of its own. Most of a short run is imports, which a fork saves."""

import io
import marshal
import os
import subprocess
import sys
from pathlib import Path

from setpoint.commands.main import COMMANDS

PROGRAM = [sys.executable, "-m", "setpoint"]


def started(*words, cwd=".", env=None):
    """Run it in a new Python. `env` adds to the variables."""
    command = [*PROGRAM, *map(str, words)]
    return subprocess.run(command, cwd=cwd, env=os.environ | (env or {}), capture_output=True, text=True)


def _read_at_start(variables):
    return {name: value for name, value in variables.items() if name.startswith(("PYTHON", "LC_", "LANG", "TZ"))}


class Forks:
    """Keeps a `preloaded.py` for each command."""

    def __init__(self):
        self._variables = dict(os.environ)
        self._idle = {}

    def run(self, *words, cwd=".", env=None):
        """Like `started`, which it falls back on where a variable would make Python start differently."""
        variables = os.environ | (env or {})
        if not words or words[0] not in COMMANDS or _read_at_start(variables) != _read_at_start(self._variables):
            return started(*words, cwd=cwd, env=env)
        command = [*PROGRAM, *map(str, words)]
        server = self._idle.pop(words[0], None) or self._server(words[0])
        marshal.dump((command, os.path.abspath(cwd), variables), server.stdin)
        server.stdin.flush()
        assert server.stdout.peek(), server.communicate()[1].decode()
        status, *output = marshal.load(server.stdout)
        self._idle[words[0]] = server
        return subprocess.CompletedProcess(command, status, *(io.TextIOWrapper(io.BytesIO(x)).read() for x in output))

    def close(self):
        for server in self._idle.values():
            server.communicate()

    def _server(self, name):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        command = [sys.executable, "preloaded.py", name]
        return subprocess.Popen(command, cwd=Path(__file__).parent, env=self._variables, **pipes)
