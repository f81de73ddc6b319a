"""References, which stand for secrets in stored text and are read where the text is used.

${secret:NAME}      the value of Secret("NAME")
${secret:NAME|url}  that value in another spelling, or a part of it
${variable:NAME}    a variable that is not known to be a secret, and so is not masked

A text that itself holds the start of a reference is stored with the colon doubled.
"""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from typing import Any
from urllib.parse import quote, quote_plus

from partwise.errors import InvalidValue
from partwise.secrets.known import known_secrets
from partwise.secrets.recognizing import (
    can_be_secret,
    credential_places,
    credentials_in,
    is_distinctive,
    is_secret,
    may_be_a_setting,
    names_a_secret,
)
from partwise.secrets.secret import NAME, MissingSecret, Secret

REFERENCE = re.compile(rf"\$\{{(?P<kind>secret|variable):(?P<name>{NAME})(?:\|(?P<form>\w+))?\}}")
_START = re.compile(r"(\$\{(?:secret|variable):)")
_ESCAPED_START = re.compile(_START.pattern + ":")
_PART = re.compile(r"part(\d+)")  # counts among the credentials that a URL or a connection string holds

SPELLINGS: dict[str, Callable[[str], str]] = {
    "strip": str.strip,
    "url": lambda value: quote(os.fsencode(value), safe=""),
    "path": lambda value: quote(os.fsencode(value)),
    "form": lambda value: quote_plus(os.fsencode(value)),
    "json": lambda value: json.dumps(value)[1:-1],
    "json_utf8": lambda value: json.dumps(value, ensure_ascii=False)[1:-1],
    "repr": lambda value: repr(value)[1:-1],
}


def map_texts(
    value: Any, change: Callable[[str, str], str], rename: Callable[[str], str] | None = None, field: str = ""
) -> Any:
    """Copy a JSON value with each text changed, and each field renamed. `change` gets a text and its field's name."""
    if isinstance(value, str):
        return change(value, field)
    if isinstance(value, dict):
        return {
            rename(name) if rename and isinstance(name, str) else name: map_texts(inner, change, rename, str(name))
            for name, inner in value.items()
        }
    if isinstance(value, (list, tuple)):
        return [map_texts(inner, change, rename, field) for inner in value]
    return value


def with_secrets_named(value: Any) -> Any:
    """Copy a user's value with a reference in the place of each `Secret`."""
    if isinstance(value, Mapping):
        return {name: with_secrets_named(inner) for name, inner in value.items()}
    if isinstance(value, (list, tuple)):
        return [with_secrets_named(inner) for inner in value]
    return str(value) if isinstance(value, Secret) else value


def resolved(value: Any) -> Any:
    """Copy a value with what each `Secret` and each reference stands for now. Never give it text from a request."""
    return map_texts(with_secrets_named(value), lambda text, _: _resolved_text(text), _resolved_text)


def _resolved_text(text: str) -> str:
    if "${" not in text:
        return text
    # Splitting keeps a value that looks like a reference from being read as one.
    pieces = []
    end = 0
    for reference in REFERENCE.finditer(text):
        pieces += [unescaped(text[end : reference.start()]), _value_of(reference)]
        end = reference.end()
    return "".join([*pieces, unescaped(text[end:])])


def _escaped(text: str) -> str:
    return _START.sub(r"\1:", text)


def unescaped(text: str) -> str:
    """Undo the doubling of colons."""
    return _ESCAPED_START.sub(r"\1", text)


def _value_of(reference: re.Match[str]) -> str:
    name = reference["name"]
    form = reference["form"]
    if reference["kind"] == "secret":
        value = Secret(name).get()
    elif (variable := known_secrets.environment().get(name)) is not None:
        value = variable
    else:
        raise MissingSecret(f"The definitions read the variable {name}, which is not set here. Set it.")
    if form is None:
        return value
    if form in SPELLINGS:
        return SPELLINGS[form](value)
    if (part := _PART.fullmatch(form)) is None:
        raise InvalidValue(f"{reference[0]} has an unknown form. Choose from: {', '.join(SPELLINGS)}.")
    if int(part[1]) >= len(credentials := credentials_in(value)):
        raise MissingSecret(f"{name} no longer holds the credential that it held when deployed. Deploy again.")
    return credentials[int(part[1])]


class Referrer:
    """Puts references in the place of the secrets that this process knows by name.

    A reference follows its variable, so it must never stand for text that only happens to be equal. A secret that could
    be such text is replaced only where a credential goes. So is each of the `plain_variables`, which are no secrets by
    their names, but which the definitions may have read.
    """

    def __init__(self, environment: Mapping[str, str], plain_variables: Mapping[str, str] | None = None) -> None:
        known = known_secrets.values()
        named = {name: value for name, value in environment.items() if re.fullmatch(NAME, name)}
        plain = {name: value for name, value in (plain_variables or {}).items() if name in named}
        secrets = {name: value for name, value in named.items() if is_secret(name, value) or value in known}
        sure = {name: value for name, value in secrets.items() if not may_be_a_setting(name, value)}
        # Each of these gives the reference for a text.
        self._parts = dict(_parts(named))
        self._secrets = dict(_spellings(secrets | known_secrets.read))
        self._sure_secrets = dict(_spellings(sure | known_secrets.read))
        self._credentials = dict(_parts(plain)) | dict(_spellings(plain)) | self._secrets
        self._settings = {value: f"${{variable:{name}}}" for name, value in plain.items() if can_be_secret(value)}

    def in_settings(self, value: Any) -> Any:
        """Refer to secrets in a JSON value that configures something, and to each variable that is a whole text."""

        def refer(text: str, field: str) -> str:
            if text in self._secrets:
                return self._secrets[text]
            if text in self._settings and not names_a_secret(field):
                return self._settings[text]
            return self._in_text(text, field, self._secrets)

        return map_texts(value, refer, self._in_name)

    def in_definition(self, value: Any) -> Any:
        """Refer to secrets in a JSON value whose other parts say what is meant, such as a watcher's location."""
        return map_texts(value, lambda text, field: self._in_text(text, field, self._sure_secrets), self._in_name)

    def in_output(self, value: Any) -> Any:
        """Refer to secrets in a JSON value that a task made. What only looks like a reference stays text."""
        return self.in_definition(map_texts(value, lambda text, _: _escaped(text), _escaped))

    def _in_name(self, name: str) -> str:
        return self._in_text(name, "", self._sure_secrets)

    def _in_text(self, text: str, field: str, secrets: Mapping[str, str]) -> str:
        if text in self._credentials and names_a_secret(field):
            known_secrets.remember([text])
            return self._credentials[text]
        found = [(*present.span(), present[0]) for present in REFERENCE.finditer(text)]
        for secret, reference in chain(secrets.items(), self._parts.items()):
            if secret in text and is_distinctive(secret):
                found += [(*place.span(), reference) for place in re.finditer(re.escape(secret), text)]
        for place in credential_places(text):
            if place[2] in self._credentials:
                found.append((*place.span(2), self._credentials[place[2]]))
        return _replaced(text, found)


def _replaced(text: str, found: list[tuple[int, int, str]]) -> str:
    """Replace each stretch by its text. Of those that overlap, the first is taken, and then the longest."""
    pieces = []
    done = 0
    for start, end, replacement in sorted(found, key=lambda stretch: (stretch[0], -stretch[1])):
        if start >= done:
            pieces += [text[done:start], replacement]
            done = end
    return "".join([*pieces, text[done:]])


def _spellings(secrets: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Yield each text that a secret may appear as, with its reference. Of equal texts, the last is the plainest."""
    usable = [(name, value) for name, value in secrets.items() if can_be_secret(value)]
    for form, spell in reversed(SPELLINGS.items()):
        yield from ((spell(value), f"${{secret:{name}|{form}}}") for name, value in usable)
    yield from ((value, str(Secret(name))) for name, value in usable)


def _parts(variables: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Yield each credential that a variable holds, such as the password of its URL, with its reference."""
    for name, value in variables.items():
        for number, credential in enumerate(credentials_in(value)):
            yield credential, f"${{secret:{name}|part{number}}}"


def without_references(location: str) -> str:
    """Return what stays of a location when its secrets are rotated. Which one is its password does not count either."""
    named = REFERENCE.sub(r"${\g<name>}", location)
    if named == location:
        return location
    return _replaced(named, [(*place.span(2), "") for place in credential_places(named)])
