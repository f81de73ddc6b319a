"""`partwise test` runs one partition on the terminal, and stores nothing."""

import pytest

pytestmark = pytest.mark.slow

PIPELINE = """
    from datetime import timedelta
    from partwise import *

    source, rates, clean = Asset("source", period="12h"), Asset("rates"), Asset("clean", period="day")

    with DAG("load", period="day", schedule=source & rates.latest(), params={"divisor": 1}):
        @task.job(poll=lambda handle: True, every=timedelta(seconds=0.1))
        def submit():
            return 6

        @task(outlets=[clean], retries=5)
        def build(handle, context):
            events = context["triggering_asset_events"]
            print("saw", [event.extra for own in events.values() for event in own], context["partition"].missing)
            context["outlet_events"][clean].check("has_rows", False, detail="none", blocking=False)
            context["outlet_events"][clean].extra = {"rows": handle // context["params"]["divisor"]}

        @task(trigger_rule="one_failed")
        def tidy():
            print("tidied")

        build(submit()) >> tidy()

    @asset(period="day", schedule=clean)
    def below():
        breakpoint()
"""
DAY = "2026-10-05"


def test_it_shows_what_would_be_stored_and_makes_no_ledger(project):
    project.write(PIPELINE)
    printed = " ".join(project.run("test", "pipeline.py", "load", DAY, "--param", "divisor=2").stdout.split())
    assert "saw [] {}" in printed and f'clean {DAY} {{"rows": 3}}' in printed
    assert "has_rows clean failed, without blocking none" in printed
    assert "below" not in printed and not (project.folder / ".partwise").exists()


def test_a_failure_opens_the_debugger_and_is_not_retried(project):
    project.write(PIPELINE)
    arguments = ["test", "pipeline.py", "load", DAY, "--param", "divisor=0", "--pdb"]
    done = project.run(*arguments, stdin="p handle * 111\nc\n", expect=1)
    assert (done.stdout.count("saw"), "666" in done.stdout, "tidied" in done.stdout) == (1, True, True)
    assert "build: ZeroDivisionError" in done.stderr


def test_with_a_ledger_it_sees_the_real_events_and_under_run_a_breakpoint_says_so(project):
    project.write(PIPELINE)
    project.write(f"asset,key,n\nrates,a,old\nrates,b,new\nsource,{DAY}T00:00,first\nclean,{DAY},\n", "events.csv")
    assert (
        "`partwise test DEFS DAG KEY`" in project.run("run", "pipeline.py", "--events", "events.csv", expect=1).stderr
    )
    runs = project.json("runs")
    printed = project.run("test", "pipeline.py", "load", DAY, "--home", ".partwise").stdout
    assert f"saw [{{'n': 'first'}}, {{'n': 'new'}}] {{'source': ['{DAY}T12:00:00']}}" in printed
    assert project.json("runs") == runs


@pytest.mark.parametrize("target", [["view"], ["daily", DAY], ["total"]])
def test_it_waits_for_no_dag_that_runs_on_a_change(project, target):
    project.write("""
        from partwise import Asset, OnChange, asset

        @asset(schedule=OnChange())
        def view(): print("built view")

        @asset(period="day", schedule=Asset("source", period="day") & view.latest())
        def daily(): print("built daily")

        @asset(schedule=OnChange(daily))
        def total(): print("built total")
    """)
    printed = project.run("test", "pipeline.py", *target).stdout
    assert [line for line in printed.splitlines() if line.startswith("built")] == [f"built {target[0]}"]
