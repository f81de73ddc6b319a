"""Hides secrets in what a task prints, and in its error."""

import os
import re
from collections.abc import Iterable, Mapping
from urllib.parse import quote

from partwise import limits

_MASK = b"***"
_SECRET_NAME = re.compile("PASSWORD|SECRET|TOKEN|KEY", re.IGNORECASE)
_NOT_SECRET = {"PARTWISE_KEY", "PARTWISE_KEYS"}
# What follows a colon is a port, and no password, if it is a number with a path after it.
_URL_PASSWORD = re.compile(rb"""(://[^\s/:@]{0,256}:)(?!\d{1,5}/)[^\s"]{1,1024}@""")
_UNFINISHED_URL = re.compile(rb"""(?::/?|://[^\s"]*)\Z""")
_LONGEST_URL = 1_300


def secrets_in(environment: Mapping[str, str]) -> list[str]:
    names = (name for name in environment if _SECRET_NAME.search(name) and name not in _NOT_SECRET)
    return [value for name in names if len(value := environment[name].strip()) >= limits.SHORTEST_SECRET]


class Masker:
    """Output comes in pieces, so the end of each is held back for as long as it may be the start of a secret."""

    def __init__(self, secrets: Iterable[str]) -> None:
        self._secrets: list[bytes] = []  # the longest first
        self._held = b""
        self.add(secrets)

    def add(self, secrets: Iterable[str]) -> None:
        spellings = {each for secret in secrets for each in (secret, repr(secret)[1:-1], _in_url(secret))}
        self._secrets = sorted({*self._secrets, *map(os.fsencode, spellings)}, key=len, reverse=True)

    def text(self, whole: str) -> str:
        return self._masked(whole.encode(errors="backslashreplace")).decode(errors="replace")

    def feed(self, printed: bytes, *, hold: bool = False) -> bytes:
        """Returns what can be stored now."""
        data = self._held + printed
        cut = 0 if hold or not data else self._safe_end(data)
        self._held = data[cut:]
        return self._masked(data[:cut])

    def rest(self) -> bytes:
        held, self._held = self._held, b""
        return self._masked(held)

    def _masked(self, data: bytes) -> bytes:
        data = _URL_PASSWORD.sub(rb"\1" + _MASK + b"@", data) if b"://" in data else data
        for secret in self._secrets:
            data = data.replace(secret, _MASK)
        return data

    def _safe_end(self, data: bytes) -> int:
        """The last position that lies in no secret, whole or begun."""
        url = _UNFINISHED_URL.search(data, max(0, len(data) - _LONGEST_URL))
        cut, before = url.start() if url else len(data), None
        while cut != before:
            before = cut
            for secret in self._secrets:
                start = data.find(secret[:1], max(0, cut - len(secret) + 1), cut)
                while start >= 0 and not secret.startswith(data[start : start + len(secret)]):
                    start = data.find(secret[:1], start + 1, cut)
                cut = cut if start < 0 else start
            if len(data) - cut > _LONGEST_URL + 2 * max(map(len, self._secrets), default=0):
                break  # a secret that overlaps itself could otherwise hold all output back
        return cut


def _in_url(secret: str) -> str:
    return quote(os.fsencode(secret), safe="")
