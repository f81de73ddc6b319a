"""The limits on workers that the environment may change."""

from typing import NamedTuple

from partwise import limits
from partwise.settings import positive_number

_MIB = 1 << 20


class WorkerSettings(NamedTuple):
    import_seconds: float
    grace_seconds: float  # from SIGTERM to SIGKILL
    output_bytes: int
    memory_bytes: int  # a worker that has grown past this gets no further task

    @classmethod
    def read(cls) -> "WorkerSettings":
        return cls(
            2 * positive_number("PARTWISE_IMPORT_TIMEOUT", 30),
            positive_number("PARTWISE_STOP_GRACE_SECONDS", 10),
            int(positive_number("PARTWISE_OUTPUT_LIMIT_MB", limits.OUTPUT_BYTES / _MIB) * _MIB),
            int(positive_number("PARTWISE_WORKER_MEMORY_MB", 1024) * _MIB),
        )
