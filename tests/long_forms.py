"""For tests whose cases take several seconds together."""

import pytest


def slow_after(count, cases):
    """Cases for `parametrize`, of which `make test` runs the first `count`, and `make test-slow` the rest."""
    rows = [case if isinstance(case, tuple) else (case,) for case in cases]
    return [pytest.param(*row, marks=pytest.mark.slow if index >= count else ()) for index, row in enumerate(rows)]
