"""What is wrong with some definitions, and where."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from partwise.errors import InvalidValue
from partwise.secrets.masking import masked


@dataclass(frozen=True)
class Problem:
    """An error or a warning about definitions. Its message is masked, since it may quote users' code."""

    message: str
    file: str | None = None
    line: int | None = None
    dag: str | None = None
    also_in: tuple[str, ...] = ()  # other files that take part in it

    def __post_init__(self) -> None:
        object.__setattr__(self, "message", masked(self.message))

    def to_json(self) -> dict[str, Any]:
        return {"message": self.message, "file": self.file, "line": self.line, "dag": self.dag}

    def __str__(self) -> str:
        place = f"{self.file}, line {self.line}" if self.file and self.line else self.file
        return f"{place}: {self.message}" if place else self.message


def about(dag: dict[str, Any], message: str, *others: dict[str, Any]) -> Problem:
    """Make a problem that points at a serialized Dag."""
    return Problem(message, dag["file"], dag["line"], dag["id"], tuple(other["file"] for other in others))


class DefinitionError(InvalidValue):
    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = list(problems)
        super().__init__("\n".join(map(str, self.problems)))
