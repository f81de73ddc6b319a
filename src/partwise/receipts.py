"""What a producer hears back."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class EventWarning:
    """The event was stored, but one Dag cannot use it as it is."""

    code: str
    message: str
    dag: str
    asset: str
    key: str | None


@dataclass
class Receipt:
    accepted: int = 0
    duplicates: int = 0
    warnings: list[EventWarning] = field(default_factory=list)
    warnings_omitted: int = field(default=0, repr=False)  # those past the most that a reply lists

    def add(self, reply: dict[str, Any]) -> None:
        """Count in the reply to one more request."""
        self.accepted += reply["accepted"]
        self.duplicates += reply["duplicates"]
        self.warnings_omitted += reply.get("warnings_omitted", 0)
        names = EventWarning.__annotations__
        self.warnings += [EventWarning(**{name: warning.get(name) for name in names}) for warning in reply["warnings"]]

    def to_json(self) -> dict[str, Any]:
        reply = {"accepted": self.accepted, "duplicates": self.duplicates, "warnings": list(map(vars, self.warnings))}
        return reply | {"warnings_omitted": self.warnings_omitted} if self.warnings_omitted else reply
