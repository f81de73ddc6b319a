"""A linked schedule's `&` and `|`, over the names of its inputs."""

from collections.abc import Callable, Iterator

Condition = str | dict[str, list["Condition"]]  # an input's name, or {"all": [...]} or {"any": [...]}


def inputs_of(condition: Condition) -> Iterator[str]:
    if isinstance(condition, str):
        yield condition
    else:
        yield from (name for parts in condition.values() for part in parts for name in inputs_of(part))


def describe_condition(condition: Condition, describe: Callable[[str], str], *, nested: bool = False) -> str:
    if isinstance(condition, str):
        return describe(condition)
    ((operator, parts),) = condition.items()
    described = (describe_condition(part, describe, nested=True) for part in parts)
    text = (" & " if operator == "all" else " | ").join(described)
    return f"({text})" if nested else text


def unordered(condition: Condition) -> Condition:
    """Return a form of a condition that is the same whatever the order of its parts."""
    if isinstance(condition, str):
        return condition
    return {operator: sorted(map(unordered, parts), key=str) for operator, parts in condition.items()}


def holds(condition: Condition, input_holds: Callable[[str], bool]) -> bool:
    if isinstance(condition, str):
        return input_holds(condition)
    ((operator, parts),) = condition.items()
    return (all if operator == "all" else any)(holds(part, input_holds) for part in parts)
