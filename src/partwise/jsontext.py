"""JSON as Partwise holds it, stores it and sends it."""

import hashlib
import json
from typing import Any

Json = dict[str, Any]

to_json = json.JSONEncoder(separators=(",", ":")).encode


def digest(value: object) -> str:
    """Return a digest that is the same for equal JSON values."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
