"""A producer written for Airflow, which feeds an hour of orders to Partwise and waits for the total.

    partwise serve examples/airflow_producer.py &
    python examples/airflow_producer.py http://127.0.0.1:8765

It needs `pip install apache-airflow-client httpx`. Nothing in `produce` knows about Partwise. The Dag is in Airflow's
form too, with a mapper and a window, to which Partwise adds only `step`.
"""

import sys
import time
from datetime import timedelta

from partwise import Asset, HourWindow, PartitionedAssetTimetable, RollupMapper, StartOfHourMapper, asset

quarters = RollupMapper(upstream_mapper=StartOfHourMapper(), window=HourWindow(step=timedelta(minutes=15)))


@asset(schedule=PartitionedAssetTimetable(assets=Asset("orders"), default_partition_mapper=quarters))
def hourly_orders(context):
    print(sum(event.extra["rows"] for event in context["triggering_asset_events"]["orders"]), "rows")


def produce(host: str) -> None:
    import httpx
    from airflow_client import client

    login = httpx.post(f"{host}/auth/token", json={"username": "producer", "password": "unused"})
    token = login.raise_for_status().json()["access_token"]
    with client.ApiClient(client.Configuration(host=host, access_token=token)) as connection:
        assets, dag_runs = client.AssetApi(connection), client.DagRunApi(connection)
        orders = next(each for each in assets.get_assets(name_pattern="orders").assets if each.name == "orders")
        for minute in range(0, 60, 15):
            key = f"2026-10-06T10:{minute:02}:00"
            event = client.CreateAssetEventsBody(asset_id=orders.id, partition_key=key, extra={"rows": 25})
            assets.create_asset_event(event)
        while not (ended := dag_runs.get_dag_runs("hourly_orders", state=["success", "failed"]).dag_runs):
            time.sleep(0.2)
        print(ended[0].partition_key, ended[0].state.value)


if __name__ == "__main__":
    produce(sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8765")
