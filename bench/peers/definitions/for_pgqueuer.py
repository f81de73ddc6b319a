"""A job that does nothing. Run as a program, it queues that many."""

import asyncio
import os
import sys
from contextlib import asynccontextmanager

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
    await queries.enqueue(["nothing"] * count, [None] * count, [0] * count)


if __name__ == "__main__":
    asyncio.run(enqueue(int(sys.argv[1])))
