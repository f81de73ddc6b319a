"""A job that does nothing. Run as a program, it queues that many, and notes the seconds that this took."""

import os
import sys
import time
from pathlib import Path

import procrastinate

app = procrastinate.App(connector=procrastinate.PsycopgConnector(conninfo=os.environ["PGDSN"]))


@app.task(name="nothing")
async def nothing():
    pass


if __name__ == "__main__":
    with app.open():
        began = time.perf_counter()
        nothing.batch_defer(*[{}] * int(sys.argv[1]))
        Path("queueing").write_text(str(time.perf_counter() - began))
