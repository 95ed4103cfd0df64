import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from setpoint.runs.screen import Screen


class Terminal(io.StringIO):
    """What stays of the text that is written to it."""

    def __init__(self):
        super().__init__()
        self.screen, self.final = Screen(), ""

    def write(self, text):
        self.final += self.screen.feed(text)
        return len(text)

    def isatty(self):
        return True

    def all(self):
        return self.final + self.screen.end()


@pytest.mark.parametrize(
    ("writes", "stays"),
    [
        (["a", "b\n", "\n", "c"], "ab\n\nc\n"),
        (["a\r\nb\r", "\n"], "a\nb\n"),
        (["\r10%", "\r90%", "\r100%\n"], "100%\n"),
        (["1\r", "2\r", "3\r"], "3\n"),
        (["\x1b[1;31mred\x1b[0m \x1b]8;;file:///a\x1b\\link\x1b]8;;\x1b\\\n"], "red link\n"),
        (["1/9", "\b\b\b", "\r", "9/9\n"], "9/9\n"),
        (["waiting", "\r\x1b[K", "\n"], "\n"),
    ],
)
def test_what_stays(writes, stays):
    terminal = Terminal()
    terminal.writelines(writes)
    assert terminal.all() == stays


@given(st.lists(st.text("ab \n")))
def test_a_plain_line_is_final_at_once_and_nothing_is_lost(writes):
    terminal = Terminal()
    terminal.writelines(writes)
    whole = "".join(writes)
    assert terminal.final == whole[: whole.rfind("\n") + 1]
    assert terminal.all().rstrip() == whole.rstrip()


def test_an_endless_line_is_not_kept_in_memory():
    terminal = Terminal()
    terminal.writelines(["x" * 1000] * 100)
    assert terminal.final and terminal.all() == "x" * 100_000 + "\n"


def test_nested_bars_of_tqdm_leave_their_first_and_last_frames():
    tqdm = pytest.importorskip("tqdm").tqdm
    terminal = Terminal()
    options = {"file": terminal, "mininterval": 0, "bar_format": "{desc} {n}", "ncols": 40, "nrows": 20}
    for epoch in tqdm(range(2), "epoch", **options):
        for _ in tqdm(range(50), "batch", leave=False, **options):
            pass
        tqdm.write(f"loss {epoch}", file=terminal)
    terminal.write("a warning\nanother\n")
    assert terminal.final.split() == ["epoch", "0", "loss", "0", "loss", "1", "epoch", "2", "a", "warning", "another"]


def test_a_live_display_of_rich_leaves_what_was_printed_above_it():
    progress, console = pytest.importorskip("rich.progress"), pytest.importorskip("rich.console")
    terminal = Terminal()
    own = console.Console(file=terminal, force_terminal=True, force_interactive=True, _environ={"TERM": "xterm"})
    with progress.Progress("{task.description} {task.completed}", console=own, auto_refresh=False) as bars:
        tasks = bars.add_task("epoch"), bars.add_task("batch")
        for step in range(1, 51):
            for task in tasks:
                bars.update(task, completed=step, refresh=True)
            if step % 25 == 0:
                own.print(f"saved {step}")
    lines = [line.strip() for line in terminal.all().splitlines()]
    assert lines[-4:] == ["saved 25", "saved 50", "epoch 50", "batch 50"] and len(lines) <= 5
