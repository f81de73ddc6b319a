"""Small builders of definitions and keys."""

from datetime import datetime, timedelta

import partwise as pw

FIVE_MINUTES = timedelta(minutes=5)


def keys_from(first, count, step=FIVE_MINUTES):
    return [(datetime.fromisoformat(first) + number * step).isoformat() for number in range(count)]


def hours(step=FIVE_MINUTES, policy=None, **window):
    window = pw.HourWindow(step=step, **window)
    return pw.RollupMapper(upstream_mapper=pw.StartOfHourMapper(), window=window, wait_policy=policy)


def days(step=None, policy=None, **mapper):
    window = pw.DayWindow(step=step)
    return pw.RollupMapper(upstream_mapper=pw.StartOfDayMapper(**mapper), window=window, wait_policy=policy)


def reader(name, assets, mapper=None, *, body=None, on_late=None, overdue_after=None, **options):
    """An `@asset` that calls `body(context)`, if given, for each ready partition of `assets`."""
    schedule = pw.PartitionedAssetTimetable(
        assets=assets, default_partition_mapper=mapper, on_late=on_late, overdue_after=overdue_after
    )

    @pw.asset(name=name, schedule=schedule, **options)
    def read(context):
        return body and body(context)

    return read


def periodic(name, schedule, period="day", *, body=None, **options):
    """An `@asset` with a period, which calls `body(context)`, if given."""

    @pw.asset(name=name, period=period, schedule=schedule, **options)
    def build(context):
        return body and body(context)

    return build


def writer(name, schedule, outlet, body=None, *, check=None, **options):
    """A Dag whose task writes `outlet` and calls `body(context)`, if given. A second task calls `check(context)`."""
    with pw.DAG(name, schedule=schedule, **options) as dag:
        written = pw.task(task_id="write", outlets=[outlet])(lambda context: body and body(context))()
        if check:
            written >> pw.task(task_id="check")(lambda context: check(context))()
    return dag


def dates_from(first, count):
    return [key[:10] for key in keys_from(first, count, timedelta(days=1))]
