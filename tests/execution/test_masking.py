from hypothesis import given
from hypothesis import strategies as st

from partwise.secrets.masking import Masker
from partwise.secrets.recognizing import secrets_in

SECRETS = ["tiger-lily", "abab", "two\nlines", "p@ss/word"]
PIECES = st.lists(st.sampled_from([*SECRETS, "tiger-", "ab", " ", "\n", "é", "pg://me:hunter2@db ", "p%40ss%2Fword"]))


@given(PIECES, st.integers(1, 12))
def test_no_secret_shows_however_the_output_is_cut(pieces, size):
    printed, masker = "".join(pieces).encode(), Masker(SECRETS)
    stored = b"".join(masker.feed(printed[at : at + size]) for at in range(0, len(printed), size)) + masker.rest()
    assert stored.decode() == masker.text(printed.decode())
    assert not any(secret in stored.decode() for secret in [*SECRETS, "hunter2", "p%40ss"])


def test_output_that_cannot_be_a_secret_is_not_held_back():
    assert Masker(SECRETS).feed(b"50% done") == b"50% done"


def test_which_variables_are_secrets():
    environment = {"db_password": "long enough", "API_KEY": "abc", "PARTWISE_KEY": "2026-10-06", "HOME": "/home/me"}
    assert secrets_in(environment) == ["long enough"]
