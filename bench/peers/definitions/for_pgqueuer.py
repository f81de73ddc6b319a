"""A job that does nothing. Run as a program, it queues that many, and notes the seconds that this took."""

import asyncio
import os
import sys
import time
from contextlib import asynccontextmanager
from pathlib import Path

import asyncpg
from pgqueuer import AsyncpgDriver, PgQueuer, Queries


async def nothing(job):
    pass


@asynccontextmanager
async def worker():
    queuer = PgQueuer.from_asyncpg_connection(await asyncpg.connect(os.environ["PGDSN"]))
    queuer.entrypoint("nothing")(nothing)
    yield queuer


async def enqueue(count):
    queries = Queries(AsyncpgDriver(await asyncpg.connect(os.environ["PGDSN"])))
    began = time.perf_counter()
    await queries.enqueue(["nothing"] * count, [None] * count, [0] * count)
    return time.perf_counter() - began


if __name__ == "__main__":
    Path("queueing").write_text(str(asyncio.run(enqueue(int(sys.argv[1])))))
