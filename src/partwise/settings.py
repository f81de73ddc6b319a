"""Settings that come from the environment."""

import os

from partwise.errors import InvalidValue


def positive_number(name: str, default: float) -> float:
    text = os.environ.get(name)
    try:
        if 0 < (value := float(text or default)) < 1e9:
            return value
    except ValueError:
        pass
    raise InvalidValue(f"{name} must be a number above zero, such as {default:g}, not {text!r}.")
