import json


def test_numpy_section_with_a_short_underline_is_read(write, run):
    """https://github.com/jsh9/pydoclint/issues/102"""
    write(
        "short.py",
        '''
        from dataclasses import dataclass


        @dataclass
        class Loader:
            """Read batches.

            Parameters
            ------
            size : int
                Rows in a batch.
            """

            size: int = 8
        ''',
    )
    done = run("lint", "short.py", "--strict")
    assert done.returncode == 0, done.stdout + done.stderr


def test_google_entry_whose_type_is_a_sphinx_role(write, run):
    """https://github.com/PyCQA/pydocstyle/issues/443"""
    write(
        "roles.py",
        '''
        from dataclasses import dataclass
        from pathlib import Path


        @dataclass
        class Export:
            """Write a model.

            Args:
                folder (:class:`~pathlib.Path`):
                    Where the weights go.
                half (bool): Whether to halve the precision.
                    If not, it stays as it is.
            """

            folder: Path
            half: bool
            opset: int
        ''',
    )
    found = json.loads(run("lint", "roles.py", "--format", "json").stdout)["diagnostics"]
    assert [(each["code"], "opset" in each["message"]) for each in found] == [("undocumented-field", True)]
