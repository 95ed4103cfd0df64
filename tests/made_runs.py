"""Run folders that are written by hand, for the tests of what reads them."""

import json
from pathlib import Path


def made_run(folder, config, rows=(), result=..., status="done", launch=None, **record):
    """Without `result`, a run that is done has the last values of its rows. A row that is text is written as it is."""
    Path(folder).mkdir(parents=True)
    files = {"config.yaml": config, "status.json": {"status": status, **record}, "launch.json": launch or {}}
    if status == "done":
        last = {key: value for row in rows if isinstance(row, dict) for key, value in row.items()}
        files["result.json"] = json.dumps(last or None if result is ... else result)
    files["metrics.jsonl"] = "".join(row if isinstance(row, str) else json.dumps(row) + "\n" for row in rows)
    for name, content in files.items():
        Path(folder, name).write_text(content if isinstance(content, str) else json.dumps(content), newline="")


def steps(*losses, start=0):
    return [{"step": step, "loss": loss} for step, loss in enumerate(losses, start)]
