"""`dbt_project` with the real dbt and DuckDB, from the venv that DBT_VENV names."""

import random
import shutil
import subprocess
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from partwise import Asset, Secret
from partwise.integrations.dbt import dbt_project
from partwise.testing import Simulation
from tests.support.dbt import SETTINGS, dbt_python, query, write_files

pytestmark = pytest.mark.timeout(600)

EXAMPLE = Path(__file__).parents[2] / "examples" / "dbt"
FIRST, SECOND = "2026-10-05", "2026-10-06"


def test_a_failing_dbt_test_holds_back_only_its_day_until_that_is_corrected(project, tmp_path_factory):
    project.env |= {"DBT_PYTHON": str(dbt_python()), "XDG_CACHE_HOME": str(tmp_path_factory.mktemp("cache"))}
    shutil.copytree(EXAMPLE, project.folder, dirs_exist_ok=True)

    def states(dag):
        return {partition["key"]: partition["state"] for partition in project.json("status", dag)["items"]}

    project.write(f"day,product,amount\n{FIRST},tea,-1.00\n", f"orders/{FIRST}.csv")  # so that the bad day runs first
    project.write(f"day,product,amount\n{SECOND},tea,30.00\n", f"orders/{SECOND}.csv")
    project.write(f"asset,key\norders,{FIRST}\norders,{SECOND}\n", "events.csv")
    project.run("run", "pipeline.py", "--events", "events.csv", expect=1)
    assert (states("revenue"), states("report")) == ({FIRST: "failed", SECOND: "success"}, {SECOND: "success"})
    (failed,) = project.json("runs", "--state", "failed")["items"]
    assert "not_negative_revenue_amount" in failed["error"]
    assert "FAIL 1" in project.run("logs", failed["id"]).stdout

    project.write(f"day,product,amount\n{FIRST},cake,4.00\n", f"orders/{FIRST}.csv")
    project.run("emit", "orders", FIRST)
    project.run("run", "pipeline.py")
    assert states("report") == {FIRST: "success", SECOND: "success"}
    totals = query(project.folder / "shop.duckdb", "from product_totals order by all")
    assert totals == [[["cake", "4.00"], ["tea", "30.00"]]]
    assert "not_negative_revenue_amount" in project.run("test", "pipeline.py", "revenue", FIRST).stdout
    assert not {"target", "logs"} & {path.name for path in project.folder.iterdir()}


def microbatch(size, sql, more=""):
    usual = "materialized='incremental', incremental_strategy='microbatch', event_time='at_time', begin='2026-10-01'"
    return f"{{{{ config({usual}, batch_size='{size}', lookback=3{more}) }}}}\n{sql}"


FILES = {
    "dbt_project.yml": SETTINGS,
    "profiles.yml": """
shop:
  target: dev
  outputs:
    dev: {type: duckdb, path: "{{ env_var('SHOP_DB') }}", threads: 1, settings: {TimeZone: UTC}}
""",
    "seeds/prices.csv": "product,price\n0,3\n1,5\n",
    "models/sources.yml": "sources: [{name: raw, tables: [{name: orders, config: {event_time: at_time}}]}]",
    "models/staged.sql": "{{ config(materialized='view', event_time='at_time') }} from {{ source('raw', 'orders') }}",
    "models/priced.sql": """{{ config(materialized='ephemeral', event_time='at_time') }}
        select at_time, product, units * price * {{ var('rate') }} as amount
        from {{ ref('staged') }} join {{ ref('prices') }} using (product)""",
    "models/hourly.sql": microbatch(
        "hour", "select date_trunc('hour', at_time) at_time, sum(amount) amount from {{ ref('priced') }} group by 1"
    ),
    "models/daily.sql": microbatch(
        "day",
        "select at_time::date::timestamp at_time, sum(amount) amount from {{ ref('hourly') }} group by 1",
    ),
    "models/two_days.sql": microbatch(
        "day",
        """{% set day = "'" ~ (model.batch.event_time_start if model.batch else '') ~ "'::timestamp" %}
        select {{ day }} as at_time, sum(amount) as amount from {{ ref('daily').render() }}
        where at_time between {{ day }} - interval 1 day and {{ day }}""",
        ", meta={'partwise': {'reads': {'daily': {'last': 2}}}}",
    ),
    "models/total.sql": "{{ config(materialized='table') }} select sum(amount) as amount from {{ ref('two_days') }}",
    "models/left_out.sql": "select no_such_column",
}
TABLES = ["hourly", "daily", "two_days", "total"]
HOURS = [datetime(2026, 10, 1) + timedelta(hours=number) for number in range(48)]


def test_random_corrections_leave_each_table_as_a_full_refresh_would(tmp_path, monkeypatch):
    python = dbt_python()
    chance = random.Random(30)
    folder = tmp_path / "shop"
    database = tmp_path / "shop.duckdb"
    write_files(folder, FILES)
    for name, value in {"SHOP_DB": database, "XDG_CACHE_HOME": tmp_path, "RATE": 1234, "DBT_FULL_REFRESH": 1}.items():
        monkeypatch.setenv(name, str(value))

    def replace(hours):
        rows = [
            f"('{hour + timedelta(minutes=chance.randrange(60))}', {chance.randrange(2)}, {chance.randrange(1, 99)})"
            for hour in hours
            for _ in range(chance.randrange(3))
        ]
        listed = ", ".join(f"'{hour}'" for hour in hours)
        delete = f"delete from raw.orders where date_trunc('hour', at_time) in ({listed})"
        query(database, delete, *(f"insert into raw.orders values {row}" for row in rows))

    query(database, "create schema raw; create table raw.orders (at_time timestamp, product int, units int)")
    replace(HOURS)
    sources = {"raw.orders": Asset("orders", period="hour")}
    shop = dbt_project(
        folder, python=python, sources=sources, exclude="left_out", vars={"rate": Secret("RATE")}, batch=48
    )
    with Simulation(*shop.definitions, now="2026-10-07T06:00Z") as sim:
        sim.emit("orders", start="2026-10-01T00:00Z", end="2026-10-03T00:00Z")
        corrected = []
        for _ in range(2):
            replace(hours := chance.sample(HOURS, 3))
            corrected += hours
            for hour in hours:
                sim.emit("orders", hour.isoformat())
                sim.advance(timedelta(seconds=chance.randrange(20)))
            sim.advance(timedelta(minutes=10))
        assert [run.error for model in shop.definitions for run in sim.runs(model.name) if run.error] == []
        assert sum(len(run.partition_keys) for run in sim.runs("hourly")) == len(HOURS) + len(corrected)

    statements = [f"from {table} order by all" for table in TABLES]
    built = query(database, *statements, *(f"drop table {table}" for table in TABLES))[: len(TABLES)]
    refresh = [python.with_name("dbt"), "build", "--full-refresh", "--exclude", "left_out", "--vars", "rate: 1234"]
    refresh += ["--event-time-start", "2026-10-01", "--event-time-end", "2026-10-03"]
    (folder / "dbt_project.yml").write_text(SETTINGS + "models: {+concurrent_batches: false}")
    subprocess.run(refresh, cwd=folder, check=True)
    assert all(built)
    assert built == query(database, *statements)
