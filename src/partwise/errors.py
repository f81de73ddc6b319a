"""Every error that Partwise raises on purpose. Each message names the cause and the fix."""

from collections.abc import Callable, Iterable


class PartwiseError(Exception):
    """The root of all Partwise errors."""


class InvalidValue(PartwiseError, ValueError):
    """An argument or a field has a value that cannot be used."""

    def __init__(self, message: str, *, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class InvalidType(PartwiseError, TypeError):
    """An argument has the wrong type, or is not supported."""


class NotFound(InvalidValue):
    """A name or an id refers to nothing."""


class Unauthorized(InvalidValue):
    """The request has no token that is known."""


class Forbidden(InvalidValue):
    """The request may not do this."""


class Conflict(InvalidValue):
    """The operation does not fit the present state of a partition or a run."""


class TooLarge(InvalidValue):
    """A request is past a size limit."""


class Unavailable(PartwiseError):
    """The database or the server cannot be used now. Trying again later is safe."""


class Overloaded(Unavailable):
    """The server has more events waiting than it takes on."""


class WriterBusy(Unavailable):
    """Another process has held the ledger's one writer for longer than anyone waits."""

    def __init__(self, holder: str) -> None:
        super().__init__(
            f"The database cannot be written now: {holder} holds the writer's lock, and has not let go. "
            "If that is suspended, resume it or end it."
        )


class MapperFailed(PartwiseError):
    """A custom mapper or window gave no answer. Unlike a `ValueError`, this says nothing about the key."""

    def __init__(self, message: str, forget: Callable[[], None] = lambda: None) -> None:
        super().__init__(message)
        self.forget = forget  # makes the next such call a new try


class MapperBusy(MapperFailed):
    """Its answer is still being worked out, and the caller may not wait for it."""

    def __init__(self, message: str, retry_seconds: float) -> None:
        super().__init__(message)
        self.retry_seconds = retry_seconds


def shown(value: object, width: int = 80) -> str:
    """Return a value as it appears in a message: quoted, escaped and cut short."""
    text = repr(value)
    return text if len(text) <= width else f"{text[: width - 1]}…"


def printable(message: str) -> str:
    """Return someone else's message as one line of bounded length, which any database can store."""
    return "".join(char if char.isprintable() else " " for char in message[:1000])


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the nearest known name, or lists some."""
    import difflib

    names = sorted(known)
    by_lower_case = {candidate.lower(): candidate for candidate in names}
    if close := difflib.get_close_matches(name[:250].lower(), by_lower_case, n=1):
        return f"Did you mean {by_lower_case[close[0]]!r}?"
    if not names:
        return "None is defined."
    return f"Choose from: {', '.join(names[:10])}{', …' if len(names) > 10 else ''}."


def unknown(kind: str, name: str, known: Iterable[str], *, field: str | None = None) -> NotFound:
    return NotFound(f"Unknown {kind} {shown(name)}. {suggestion(name, known)}", field=field)


def needs_extra(feature: str, extra: str) -> str:
    return f"{feature} needs the {extra} extra. Install Partwise with it: pip install '.[{extra}]'."


def refuse_unsupported(owner: str, arguments: Iterable[str], supported: Iterable[str]) -> None:
    if names := ", ".join(map(repr, arguments)):
        raise InvalidType(f"{owner} does not support {names}. Remove it; it takes {', '.join(supported)}.")
