"""A served pipeline of three levels, whose first can be made to wait or to fail for a key."""

from contextlib import contextmanager

from tests.support.services import wait_for

PIPELINE = """
    import time
    from datetime import timedelta
    from pathlib import Path
    from partwise import *

    def on(assets, **options):
        return PartitionedAssetTimetable(assets=assets, **options)

    @asset(schedule=on(Asset("raw"), on_late=Rerun(delay=timedelta(0))))
    def clean(context):
        while Path(f"hold-{context['partition_key']}").exists():
            time.sleep(0.02)
        assert not Path(f"fail-{context['partition_key']}").exists(), "bad rows"

    @asset(schedule=on(clean, on_late=Rerun(delay=timedelta(0))))
    def totals():
        pass

    @asset(schedule=on(totals, on_late=Rerun(delay=timedelta(0))))
    def report():
        pass

    @asset(schedule=on(totals & Asset("rates")))
    def priced():
        pass

    @asset(schedule=on(Asset("notes"), on_late=MarkStale()))
    def archive():
        pass
"""


def wait_until(server, dag, key, **fields):
    def matches():
        return fields.items() <= server.get("/v1/partitions/why", dag=dag, key=key).items()

    wait_for(matches, what=f"{dag} {key} to have {fields}")


def build(server, key):
    server.send("raw", [key])
    wait_until(server, "report", key, state="success", stale=False)


@contextmanager
def being_rebuilt(server, key):
    """`clean` runs again for a correction, so `totals` and `report` are stale, and `priced` is complete but held."""
    build(server, key)
    hold = server.project.write("", f"hold-{key}")
    server.send("raw", [key])
    wait_until(server, "clean", key, state="running")
    server.send("rates", [key])
    try:
        yield
    finally:
        hold.unlink()


def fail_rebuild(server, key):
    """Returns the file that makes `clean` fail."""
    build(server, key)
    cause = server.project.write("", f"fail-{key}")
    server.send("raw", [key])
    wait_until(server, "clean", key, state="failed")
    server.send("rates", [key])
    return cause


def mark_stale(server, key):
    server.send("notes", [key])
    wait_until(server, "archive", key, state="success")
    server.send("notes", [key])
