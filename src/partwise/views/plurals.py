"""A number with its noun."""


def count(number: int, noun: str, *, at_least: bool = False) -> str:
    """Print a number with its noun, such as "1 run", "1,200 runs" or "at least 3 runs"."""
    return f"{'at least ' if at_least else ''}{number:,} {noun}{'' if number == 1 else 's'}"
