"""The least of an editor, for timing a language server in another process."""

import json
import os
import queue
import subprocess
import threading
import time
from pathlib import Path

from _measure import ENVIRONMENT


class Client:
    """`started` is when the process was. Each message that comes in has the time of its arrival."""

    def __init__(self, command, folder):
        self.folder, self.started = Path(folder).resolve(), time.perf_counter()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self._process = subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, **pipes)
        self._inbox, self._count, self.marks, self.complaints = queue.Queue(), 0, {}, []
        threading.Thread(target=self._read, daemon=True).start()
        top = self.folder.as_uri()
        folders = [{"uri": top, "name": "project"}]
        self.ask("initialize", processId=None, rootUri=top, workspaceFolders=folders, capabilities={})
        self._send(method="initialized", params={})

    def close(self):
        self._process.kill()
        self._process.wait()

    def uri(self, name):
        return (self.folder / name).as_uri()

    def open(self, name, text):
        """Returns when the file's diagnostics have come."""
        self._count += 1
        document = {"uri": self.uri(name), "languageId": "yaml", "version": self._count, "text": text}
        self._send(method="textDocument/didOpen", params={"textDocument": document})
        self._await_marks(name)

    def type(self, name, text):
        """Returns when the diagnostics of this text have come."""
        self._count += 1
        change = {"textDocument": {"uri": self.uri(name), "version": self._count}, "contentChanges": [{"text": text}]}
        self._send(method="textDocument/didChange", params=change)
        self._await_marks(name)

    def at(self, method, name, line, column, **more):
        position = {"line": line, "character": column}
        return self.ask(f"textDocument/{method}", textDocument={"uri": self.uri(name)}, position=position, **more)

    def ask(self, method, **params):
        self._count += 1
        self._send(id=self._count, method=method, params=params)
        while (message := self._next()).get("id") != self._count or "method" in message:
            pass
        return message.get("result")

    def await_rest(self):
        """Returns the time at which the process stopped working."""
        while True:
            before, start = self._ticks(), time.perf_counter()
            time.sleep(0.6)
            if self._ticks() - before < 0.2 * os.sysconf("SC_CLK_TCK"):
                while not self._inbox.empty():
                    self._next()
                return start

    def megabytes(self, kind="VmRSS"):
        lines = Path(f"/proc/{self._process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(kind)) / 1024

    def _ticks(self):
        return sum(map(int, Path(f"/proc/{self._process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]))

    def _await_marks(self, name):
        while True:
            message = self._next()
            params = message["params"] if message.get("method") == "textDocument/publishDiagnostics" else {}
            if params.get("uri") == self.uri(name) and params.get("version") in (None, self._count):
                return

    def _next(self):
        message = self._inbox.get(timeout=120)
        if message is None:
            raise SystemExit("the server has ended")
        if message.get("method") == "textDocument/publishDiagnostics":
            self.marks[message["params"]["uri"]] = message["params"]["diagnostics"]
        elif message.get("method") == "window/logMessage" and message["params"]["type"] == 1:
            self.complaints.append(message["params"]["message"])
        elif "method" in message and "id" in message:
            self._send(id=message["id"], result=None)
        return message

    def _send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._process.stdin.flush()

    def _read(self):
        for line in self._process.stdout:
            if line.lower().startswith(b"content-length"):
                length = int(line.split(b":")[1])
            elif not line.strip() and len(body := self._process.stdout.read(length)) == length:
                self._inbox.put(json.loads(body))
        self._inbox.put(None)
