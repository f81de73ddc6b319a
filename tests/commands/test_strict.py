"""Keys in a spelling that nothing reads: the advice that they draw, and `--strict`."""

import re

import pytest

import partwise as pw
from partwise.partitions.format_guesses import formats_that_fit
from partwise.testing import Simulation
from tests.support.pipelines import periodic

PIPELINE = """
    import partwise as pw

    mapper = pw.StartOfHourMapper({})

    @pw.asset(catchup=True, schedule=pw.PartitionedAssetTimetable(pw.Asset("orders"), default_partition_mapper=mapper))
    def hourly():
        pass
"""


@pytest.mark.parametrize(
    "key",
    [
        *(
            "2026/10/06 10:00",
            "6 Oct 2026 10:00",
            "6 October 2026, 10:00:30",
            "Oct 6, 2026 10:00 AM",
            "06-Oct-26 10:00",
        ),
        *("2026/10/06/10", "2026.10.6 10.00", "2026100610", "2026/10/06 12:00:00.5 +0200", "1791280800"),
    ],
)
def test_the_advised_format_reads_the_key(key):
    with pytest.raises(ValueError, match="give its StartOfHourMapper input_format=") as refusal:
        pw.StartOfHourMapper().to_downstream(key)
    (advised,) = re.findall("input_format='(.*?)'", str(refusal.value))
    assert pw.StartOfHourMapper(input_format=advised).to_downstream(key) == "2026-10-06T10"


@pytest.mark.parametrize(
    ("key", "formats"),
    [
        ("06/10/2026 10:00", ["%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M"]),
        ("10/26/2026", ["%m/%d/%Y"]),
        ("6 May 2026", ["%d %b %Y"]),
        *((key, []) for key in ("eu", "2026/13/45", "6 Oct 2026 soon", "12345")),
    ],
)
def test_no_format_is_chosen_that_the_key_leaves_in_doubt(key, formats):
    assert formats_that_fit(key) == formats


def test_an_asset_with_a_period_is_advised_of_key_format():
    def warnings(period):
        with Simulation(periodic("daily", pw.Asset("orders", period=period)), now="2026-10-06T12:00Z") as sim:
            return [each.message for each in sim.emit("orders", "2026/10/06 10:00").warnings]

    assert "give the asset's Period key_format='%Y/%m/%d %H:%M'." in warnings("hour")[0]
    assert warnings(pw.Period("hour", key_format="%Y/%m/%d %H:%M")) == []


@pytest.mark.slow
def test_strict_fails_until_the_advice_is_taken(project):
    project.write(PIPELINE.format(""))
    project.write("asset,key\norders,2026/10/06 10:00\n", "first.csv")
    project.write("asset,key\norders,2026/10/06 11:00\n", "second.csv")
    strictly = ("run", "pipeline.py", "--events", "first.csv", "--strict")
    said = project.run(*strictly, expect=1).stderr
    project.run(*strictly, expect=1)  # its one row is a duplicate by now
    assert "--strict was given" in project.run("emit", "--file", "second.csv", "--strict", expect=1).stderr
    project.run("emit", "orders", "2026/10/06 12:00")

    project.write(PIPELINE.format(re.search("input_format='.*?'", " ".join(said.split()))[0]))
    project.run(*strictly)
    project.run("emit", "orders", "2026/10/06 13:00", "--strict")
    assert len(project.json("runs", "hourly", "--state", "success")["items"]) == 3
