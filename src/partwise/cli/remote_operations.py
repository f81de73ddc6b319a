"""Sends the declared operations to a server, for commands that are given `--server`."""

from typing import Any, cast

from partwise import limits
from partwise.connection import Connection, to_body
from partwise.operations.base import HasDryRun, Operation, Reply
from partwise.views import shapes

_LONGEST_IN_A_QUERY = 1_000


class RemoteOperations:
    """Offers `call` and `dry_run` as `service.operations.Operations` does, through a server's routes."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def call(self, operation: Operation[Reply]) -> Reply:
        """Have the server carry out an operation, and return its reply."""
        return cast(Reply, self._send(operation))

    def dry_run(self, action: HasDryRun) -> shapes.Effect:
        """Have the server count what an action would affect."""
        assert isinstance(action, Operation)
        return cast(shapes.Effect, self._send(action, dry_run=True))

    def _send(self, operation: Operation[Any], **more_fields: object) -> object:
        route = operation.route
        fields = vars(operation) | more_fields
        path = route.path.format(**fields)
        sent = {name: value for name, value in fields.items() if value is not None and f"{{{name}}}" not in route.path}
        if route.method == "POST":
            return self._connection.request("POST", path, body=to_body(sent))
        for name, value in sent.items():
            if isinstance(value, str):
                limits.check_text(value, name, _LONGEST_IN_A_QUERY)
        return self._connection.request("GET", path, query=sent)
