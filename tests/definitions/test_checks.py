from datetime import timedelta

import pytest

import partwise as pw
from partwise.catalog.deployment import plan_deployment
from partwise.catalog.linking import fingerprint
from partwise.catalog.loading import load_objects
from tests.support.pipelines import days, hours, periodic, reader

a, b = pw.Asset("a"), pw.Asset("b")
NEW_YORK = "America/New_York"


def planned(*definitions):
    return plan_deployment(load_objects(list(definitions)), {})


def ticking(cron, name="ticks", timezone="UTC", **options):
    return pw.asset(name=name, schedule=pw.CronPartitionTimetable(cron, timezone=timezone, **options))(lambda: None)


def joining(**mappers):
    config = {pw.Asset(name): mapper for name, mapper in mappers.items()}
    return pw.asset(name="joined", schedule=pw.PartitionedAssetTimetable(a & b, config))(lambda: None)


def chain(first, *mappers):
    definitions = [first]
    for number, mapper in enumerate(mappers):
        definitions.append(reader(f"step_{number}", definitions[-1], mapper))
    return definitions


def by_region(mapper):
    return pw.ProductMapper(pw.IdentityMapper(), mapper)


@pytest.mark.parametrize(
    ("definitions", "message"),
    [
        ([reader("a", b), reader("b", a)], "form a cycle"),
        ([reader("a", a)], "form a cycle: a → a"),
        ([reader("same", a), reader("same", b)], "Two Dags have the id 'same'"),
        ([reader("x", a, hours(policy=pw.MinimumCount(13)))], "never has more than 12 members"),
        ([reader("x", a, by_region(days(policy=pw.MinimumCount(25))))], "never has more than 24 members"),
        (chain(a, hours(), days(timezone=NEW_YORK)), "input_timezone='UTC'"),
        (chain(a, hours(), None, days(timezone=NEW_YORK)), "input_timezone='UTC'"),
        (chain(a, by_region(hours()), by_region(days(timezone=NEW_YORK))), "input_timezone='UTC'"),
        (chain(ticking("0 * * * *", timezone=NEW_YORK), days()), f"input_timezone='{NEW_YORK}'"),
        ([pw.Asset("a", "s3://one"), pw.Asset("a", "s3://two")], "'a' is defined twice"),
        ([reader("x", pw.Asset.ref(uri="s3://nowhere"))], "which 0 assets have"),
        ([joining(c=hours())], "mapper for 'c', which is not among its assets"),
    ],
)
def test_errors(definitions, message):
    assert message in "".join(map(str, planned(*definitions).errors))


@pytest.mark.parametrize(
    ("definitions", "message"),
    [
        ([joining(a=hours(), b=days())], "can never be equal"),
        ([joining(a=by_region(hours()), b=by_region(days()))], "can never be equal"),
        ([joining(a=pw.FixedKeyMapper("x"), b=pw.AllowedKeyMapper(["y"]))], "can never be equal"),
        ([ticking("0 * * * *", "a"), joining(b=hours())], "can never be equal"),
        (chain(ticking("*/10 * * * *"), hours()), "fill 6 of the 12 slots"),
        (chain(ticking("0 9-17 * * *"), days()), "fill 9 of the 24 slots"),
        (chain(ticking("*/5 * * * *", key_format="%d/%m %H.%M"), hours()), "input_format"),
        ([a, reader("x", pw.Asset.ref(name="A"))], "Did you mean 'a'?"),
        ([pw.DAG("empty")], "has no tasks"),
    ],
)
def test_warnings(definitions, message):
    deployment = planned(*definitions)
    assert deployment.errors == []
    assert message in "".join(map(str, deployment.warnings))


@pytest.mark.parametrize(
    "definitions",
    [
        chain(ticking("*/5 9-17 * * 1-5", run_offset=-1), hours()),
        chain(ticking("*/5 * * * *"), hours(), days(timezone=NEW_YORK, input_timezone="UTC")),
        chain(ticking("0 * * * *", key_format="%Y-%m-%dT%H:%M%z"), days(timezone=NEW_YORK)),
        chain(ticking("0 * * * *", timezone="Etc/UTC"), days()),
        chain(ticking("*/10 * * * *"), hours(policy=pw.MinimumCount(6))),
        chain(a, days(policy=pw.MinimumCount(25), timezone=NEW_YORK)),
        chain(a, hours(policy=pw.MinimumCount(13) | pw.After(timedelta(hours=1)))),
        [joining(a=hours(), b=pw.StartOfHourMapper())],
        [joining(a=hours())],
        [ticking("0 0 * * 0", "a"), ticking("0 0 1 * *", "b"), joining()],
        [pw.Asset("a", "s3://one"), reader("x", pw.Asset.ref(uri="s3://one")), reader("y", a)],
    ],
)
def test_correct_pipelines_raise_no_alarm(definitions):
    deployment = planned(*definitions)
    assert deployment.errors + deployment.warnings == []


def test_the_fingerprint_covers_inputs_mappers_and_policies_alone():
    def of(*arguments, **options):
        return fingerprint(planned(reader("x", *arguments, **options)).graph.dags["x"].document)

    base = of(a & b, hours())
    assert base == of(b & a, hours(), default_args={"retries": 3}, on_late=pw.MarkStale(), tags=["new"])
    others = [of(a | b, hours()), of(a, hours()), of(a & b, hours(None)), of(a & b, hours(policy=pw.MinimumCount(3)))]
    assert len({base, *others}) == 5


@pytest.mark.parametrize(
    ("pattern", "advice"),
    [("%Y-W%V", "%G-W%V"), ("%y%V-%u", "%G%V-%u"), ("%G-%m-%d", "%Y-%m-%d"), ("%G-W%V", None), ("%F (W%V)", None)],
)
def test_a_format_that_mixes_the_two_kinds_of_year_is_refused(pattern, advice):
    weekly = reader("weekly", a, by_region(pw.StartOfWeekMapper(output_format=pattern)))
    for dag in (weekly, ticking("@weekly", key_format=pattern)):
        assert [repr(advice) in error.message for error in planned(dag).errors] == ([True] if advice else [])


@pytest.mark.parametrize(
    ("mapper", "is_refused"),
    [
        (pw.StartOfHourMapper(output_format="%Y-%m-%dT%I"), True),
        (pw.StartOfDayMapper(output_format="%Y-%M-%d"), True),
        (pw.StartOfYearMapper(output_format="FY%y"), False),
        (pw.StartOfWeekMapper(output_format="%Y-W%W"), False),
        (pw.StartOfQuarterMapper(), False),
        (pw.StartOfDayMapper(output_format="%A"), False),
    ],
)
def test_a_format_whose_keys_come_round_again_by_mistake_is_refused(mapper, is_refused):
    assert ["alike" in error.message for error in planned(reader("r", a, mapper)).errors] == [True] * is_refused


def test_ahead_changes_no_fingerprint():
    def of(**options):
        dag = periodic("priced", pw.Asset("prices", period="hour", **options))
        return fingerprint(planned(dag).graph.dags["priced"].document)

    assert of() == of(ahead=timedelta(days=2))
