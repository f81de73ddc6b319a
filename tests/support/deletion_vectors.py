"""Deletes a row of a Delta table with a deletion vector, as Spark does. deltalake reads these, but writes none."""

import base64
import json
import struct
import time
import uuid
import zlib

_Z85 = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
_B85 = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~"


def delete_rows(table, add, rows):
    """Commits the removal of the file that `add` added, and its return without these rows. Returns the new action."""
    # A 64-bit Roaring bitmap with one bucket, which has one container, after Delta's magic number.
    bitmap = struct.pack(f"<IQIIIHHI{len(rows)}H", 1681511377, 1, 0, 12346, 1, 0, len(rows) - 1, 16, *rows)
    name = uuid.uuid4()
    framed = struct.pack(">BI", 1, len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap))
    (table / f"deletion_vector_{name}.bin").write_bytes(framed)
    encoded = base64.b85encode(name.bytes).translate(bytes.maketrans(_B85, _Z85)).decode()
    vector = {"storageType": "u", "pathOrInlineDv": encoded, "offset": 1, "sizeInBytes": len(bitmap)}
    now, stats = time.time_ns() // 1_000_000, json.loads(add["stats"]) | {"tightBounds": False}
    removal = {field: add.get(field) for field in ("path", "partitionValues", "size", "deletionVector")}
    again = add | {"deletionVector": vector | {"cardinality": len(rows)}, "stats": json.dumps(stats)}
    actions = [
        {"commitInfo": {"timestamp": now, "operation": "DELETE"}},
        {"remove": removal | {"deletionTimestamp": now, "dataChange": True, "extendedFileMetadata": True}},
        {"add": again},
    ]
    version = max(int(commit.stem) for commit in (table / "_delta_log").glob("*.json")) + 1
    (table / "_delta_log" / f"{version:020}.json").write_text("\n".join(map(json.dumps, actions)))
    return again
