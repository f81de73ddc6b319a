"""A job that does nothing. Run as a program, it queues that many."""

import os
import sys

import procrastinate

app = procrastinate.App(connector=procrastinate.PsycopgConnector(conninfo=os.environ["PGDSN"]))


@app.task(name="nothing")
async def nothing():
    pass


if __name__ == "__main__":
    with app.open():
        nothing.batch_defer(*[{}] * int(sys.argv[1]))
