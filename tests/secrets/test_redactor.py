import re

from hypothesis import given
from hypothesis import strategies as st

from setpoint.secrets.redactor import Redactor

TEXT = st.text("ab \\\n", max_size=9)


@given(st.lists(TEXT, max_size=4), st.data())
def test_no_secret_survives_whenever_it_was_added(secrets, data):
    redactor = Redactor()
    for count, secret in enumerate(secrets, 1):
        redactor.texts.add(secret) if data.draw(st.booleans()) else redactor.texts.update([secret])
        known = secrets[:count]
        text = "".join(data.draw(st.lists(st.sampled_from([*known, *map(repr, known)]) | TEXT, max_size=4)))
        scrubbed = redactor.scrub(text)
        for long in (secret for secret in known if len(secret) >= 6):
            assert long not in scrubbed and repr(long)[1:-1] not in scrubbed
        for word in filter(str.isalpha, known):
            assert not re.search(rf"(?<![\w*]){word}(?![\w*])", scrubbed)


def test_overlapping_secrets_are_masked_whole():
    assert Redactor(texts=["tangerine", "erine42"]).scrub("a tangerine42, tangerine") == "a ***, ***"


def test_short_secret_is_masked_only_as_a_word_of_other_code():
    redactor = Redactor(texts=["pin", ""])
    assert redactor.scrub("pin, spin, pin") == "***, spin, ***"
    assert redactor.scrub_message("pin") == "pin"


def test_fork_sees_the_paths_and_adds_none():
    redactor = Redactor()
    redactor.cover(("a", "0"))
    fork = redactor.fork().fork()
    fork.cover(("b", "0"))
    for each in (fork, redactor):
        for key in "abc":
            each.cover_whole((key,))
    assert set(fork.paths) == {("a", "0"), ("a",), ("b", "0"), ("b",)}
    assert redactor.paths == {("a", "0"), ("a",)}


def test_many_secrets_are_found_as_a_few_are():
    secrets = [f"tangerine-{number}" for number in range(1000, 1500)] + ["pin", 'a"b\nc-1234']
    text = 'a tangerine-1234, pin, spin, tangerine-1 and "a\\"b\\nc-1234"'
    few = Redactor(texts=["tangerine-1234", *secrets[-2:]])
    assert Redactor(texts=secrets).scrub(text) == few.scrub(text) == 'a ***, ***, spin, tangerine-1 and "***"'
