import json
from pathlib import Path


def statuses(run, name):
    done = run("examples", name, "--format", "json")
    assert done.stdout, done.stderr
    return [result["status"] for result in json.loads(done.stdout)["results"]]


def test_example_that_prints_a_traceback_without_raising(write, run):
    """https://github.com/Erotemic/xdoctest/issues/106"""
    write(
        "logged.py",
        '''
        import traceback


        def report():
            """Print the current exception.

            >>> try: {}["lr"]  # doctest: +ELLIPSIS
            ... except KeyError: report()
            Traceback (most recent call last):
            ...
            KeyError: 'lr'
            ...
            """
            print(traceback.format_exc() + "carrying on")
        ''',
    )
    assert statuses(run, "logged.py") == ["passed"]


def test_example_that_expects_an_exception_group(write, run):
    """https://github.com/python/cpython/issues/104150"""
    write(
        "grouped.py",
        '''
        def validate():
            """Raise every mistake at once.

            >>> validate()
              + Exception Group Traceback (most recent call last):
              |   ...
              | ExceptionGroup: bad settings (2 sub-exceptions)
              +-+---------------- 1 ----------------
                | ValueError: lr
                +---------------- 2 ----------------
                | TypeError: steps
                +------------------------------------
            """
            raise ExceptionGroup("bad settings", [ValueError("lr"), TypeError("steps")])
        ''',
    )
    assert statuses(run, "grouped.py") == ["passed"]
    write("grouped.py", Path("grouped.py").read_text().replace("| TypeError", "| KeyError"))
    assert statuses(run, "grouped.py") == ["failed"]


def test_failing_example_of_a_cached_function_has_its_line(write, run):
    """https://github.com/python/cpython/issues/136914"""
    write(
        "cached.py",
        '''\
        from functools import cache


        @cache
        def double(number):
            """Double a number.

            >>> double(2)
            5
            """
            return 2 * number
        ''',
    )
    done = run("examples", "cached.py")
    assert done.returncode == 1
    assert any(f"cached.py:{line}" in done.stdout + done.stderr for line in (8, 9))
