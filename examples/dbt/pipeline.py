"""Builds a dbt model on DuckDB one day at a time. A day's report waits until dbt's tests of that day have passed."""

from pathlib import Path

from partwise import DAG, Asset, Pool, asset, task

PROJECT = Path(__file__).parent

orders = Asset("orders", period="day")
revenue = Asset("revenue", period="day")
duckdb = Pool("duckdb", slots=1)  # one process at a time may open the file

with DAG("dbt_revenue", period="day", schedule=orders):

    @task.bash(cwd=PROJECT, pool=duckdb, outlets=[revenue])
    def build():
        return "dbt build --select revenue"  # the model reads PARTWISE_KEY

    build()


@asset(period="day", schedule=revenue)
def report(context):
    print("Sending the report for", context["partition_key"])
