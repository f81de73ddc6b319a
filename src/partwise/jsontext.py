"""JSON as Partwise holds it, stores it and sends it."""

import json
from typing import Any

Json = dict[str, Any]

to_json = json.JSONEncoder(separators=(",", ":")).encode
