"""Times `setpoint server` as an editor sees it, on Linux: its start, 1,000 keystrokes, its answers and its memory.

It takes the folders that are given as arguments, or else mmdet. With `--server COMMAND`, it times another server.
"""

import argparse
import random
import re
import shlex
import statistics
import sys
import time
from collections import defaultdict
from pathlib import Path

from _client import Client

MMDET = Path(__file__).parent.parent / ".cache" / "sources" / "mmdet"
KEY = re.compile(r"(?m)^[ ]*([A-Za-z]\w{2,})(?=: | = |=\w)")
FILES = 20  # that are edited
QUESTIONS = {"hover": {}, "definition": {}, "references": {"context": {"includeDeclaration": True}}}


def configs_in(folder):
    """YAML files, or else Python configs, that have a few keys."""
    for pattern in ("**/*conf*/**/*.yaml", "**/configs/**/*.py"):
        paths = sorted({path for path in folder.glob(pattern) if len(KEY.findall(path.read_text())) > 3})
        if len(paths) >= FILES:
            return [str(path.relative_to(folder)) for path in paths]
    raise SystemExit(f"{folder} has fewer than {FILES} configs")


def keystrokes(text, chance):
    """A key is deleted letter by letter, and typed again. Yields each text with the cursor's offset."""
    key = chance.choice(list(KEY.finditer(text)))
    start, end = key.span(1)
    for stop in (*range(end - 1, start, -1), *range(start + 2, end + 1)):
        yield text[:stop] + text[end:], stop


def point(text, offset):
    return text.count("\n", 0, offset), offset - text.rfind("\n", 0, offset) - 1


def first_diagnostics(command, folder, name):
    client = Client(command, folder)
    client.open(name, (folder / name).read_text())
    seconds = time.perf_counter() - client.started
    client.close()
    return seconds


def work_in(client, name, count, chance, times):
    """With the pauses of a person, in which the server starts on the other files."""

    def timed(kind, call, *arguments, **more):
        start = time.perf_counter()
        call(*arguments, **more)
        times[kind].append(time.perf_counter() - start)

    original = (client.folder / name).read_text()
    client.open(name, original)
    while count > 0:
        for text, offset in list(keystrokes(original, chance))[-count:]:
            count -= 1
            timed("keystroke", client.type, name, text)
            if count % 4 == 0:
                timed("completion", client.at, "completion", name, *point(text, offset))
            time.sleep(chance.choice([0.01] * 8 + [0.1, 0.3]))
        for question, more in QUESTIONS.items():
            at = chance.choice(list(KEY.finditer(original))).start(1)
            timed(question, client.at, question, name, *point(original, at), **more)


def after_source_edit(client, config, sources):
    """The seconds until an open config has an answer again, once a Python file has changed."""
    name = max(sources, key=lambda path: path.read_text().count("\nclass ")).relative_to(client.folder)
    text, seconds = (client.folder / name).read_text(), []
    client.open(str(name), text)
    for count in range(1, 11):
        client.type(str(name), text + "\n" * count)
        start = time.perf_counter()
        client.at("hover", config, 0, 0)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def run(command, folder, edits):
    chance, times, memory = random.Random(0), defaultdict(list), []
    names = chance.sample(configs_in(folder), FILES)
    starts = [first_diagnostics(command, folder, name) for name in names[:6]][1:]
    print(f"{folder.name}: first diagnostics in {statistics.median(starts):.2f} s, at most {max(starts):.2f} s")
    client = Client(command, folder)
    print(f"  all files in {client.await_rest() - client.started:.1f} s")
    for index, name in enumerate(names, 1):
        work_in(client, name, edits // FILES, chance, times)
        if index % 5 == 0:
            memory.append(f"{client.megabytes():.0f}")
    for kind, seconds in times.items():
        median, high = statistics.median(seconds), statistics.quantiles(seconds, n=20)[-1]
        print(f"  {kind}, {len(seconds)} times: median {median * 1000:.0f} ms, 95th percentile {high * 1000:.0f} ms")
    seconds = after_source_edit(client, names[0], sorted(folder.rglob("*.py")))
    client.await_rest()
    print(f"  an answer after an edit of Python source: {seconds * 1000:.0f} ms")
    print(f"  {', '.join(memory)} MB after each quarter of the edits, and at most {client.megabytes('VmHWM'):.0f} MB")
    client.close()
    if client.complaints:
        raise SystemExit(client.complaints[0])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, default=[MMDET])
    parser.add_argument("--server", type=shlex.split, default=[sys.executable, "-m", "setpoint", "server"])
    parser.add_argument("--edits", type=int, default=1000)
    args = parser.parse_args()
    for each in args.folders:
        run(args.server, each.resolve(), args.edits)
