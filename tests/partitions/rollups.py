"""Random rollups near clock changes, each as the model's description and as the product's mapper."""

from datetime import timedelta

from hypothesis import assume
from hypothesis import strategies as st

import partwise as pw
from tests.partitions.model import CHANGES, DAY, HOUR, STEADY, WEEK, Rollup, moment

MICROS = 60_000_000  # in one of the model's minutes
MAPPERS = {HOUR: pw.StartOfHourMapper, DAY: pw.StartOfDayMapper, WEEK: pw.StartOfWeekMapper}
WINDOWS = {HOUR: pw.HourWindow, DAY: pw.DayWindow, WEEK: pw.WeekWindow}
STEPS = {
    HOUR: [1, 5, 12, 15, 20, 30, 60],
    DAY: [15, 45, 60, 90, 120, 360, 480, DAY],
    WEEK: [60, 210, 720, 2016, DAY, WEEK],
}
TILING = [(HOUR, HOUR), (DAY, DAY), (WEEK, WEEK)]
SLIDING = [(HOUR, DAY), (DAY, WEEK), (HOUR, WEEK)]
SPARSE = [(DAY, HOUR), (WEEK, DAY)]

places = st.sampled_from(CHANGES + STEADY)
either = st.booleans()


@st.composite
def rollups(draw, periods=TILING + TILING + SLIDING + SPARSE, backward=either, origin=either, with_offset=either):
    """A rollup, and an instant whose window starts, ends or lies at a clock change."""
    zone, change = draw(places)
    unit, length = draw(st.sampled_from(periods))
    start = change + draw(st.integers(-5000, 5000)) if draw(origin) and draw(either) else None
    step = draw(st.sampled_from(STEPS[length] + ([] if start is None else [7 * length // HOUR, length + 10])))
    instant = change + draw(st.sampled_from([0, 0, 0, -length, length])) + draw(st.integers(-9, 9)) * 15
    model = Rollup(zone, unit, length, step, draw(backward), start, draw(with_offset))
    assume(length >= unit or model.backward or model.window_time(instant))  # the clock may skip a whole window
    return model, instant


def parts_of(model, **options):
    window = WINDOWS[model.length](
        step=timedelta(minutes=model.step),
        origin=None if model.origin is None else moment(model.zone, model.origin),
        direction="backward" if model.backward else "forward",
    )
    mapper = MAPPERS[model.unit](timezone=model.zone, output_format=model.output_format, **options)
    return {"upstream_mapper": mapper, "window": window}


def build(model, **options):
    return pw.RollupMapper(**parts_of(model, **options))


def listed(keys):
    return [keys] if isinstance(keys, str) else list(keys)
