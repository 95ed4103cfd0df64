from functools import partial

import pytest

from setpoint.schema.fingerprints import digests_of

np = pytest.importorskip("numpy")
URL = "postgres://me:pw123456@host/db"


def count_as_the_same(one, other):
    return not set(digests_of(one, "default=")).isdisjoint(digests_of(other, "default="))


@pytest.mark.parametrize(
    ("make", "other"),
    [
        (lambda: np.array([1.0, 2.0]), np.array([1.0, 3.0])),
        (lambda: np.zeros(100_000), np.ones(100_000)),
        (lambda: partial(dict, eos_token="</s>"), partial(dict, eos_token="<eot>")),
        (lambda: partial(dict, url=URL, lr=1), partial(dict, url=URL, lr=2)),
    ],
)
def test_other_content_has_other_digests(make, other):
    assert count_as_the_same(make(), make())
    assert not count_as_the_same(make(), other)


def test_no_digest_depends_on_a_credential():
    ours, theirs = (partial(dict, api_key=key, url=URL.replace("123456", key)) for key in ("k3J9xq27", "Zp81ww40"))
    assert digests_of(ours, "default=") == digests_of(theirs, "default=")
