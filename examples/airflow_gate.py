"""Starts the Airflow Dag `hourly_report` once for each hour, when all its five-minute batches have come.

AIRFLOW_URL=http://127.0.0.1:8080 AIRFLOW_USERNAME=... AIRFLOW_PASSWORD=... partwise serve airflow_gate.py
"""

import os
from datetime import timedelta

from partwise import DAG, Asset
from partwise.integrations.airflow import trigger_airflow

with DAG("gate", period="hour", schedule=Asset("orders", period="5m")):
    trigger_airflow(
        "hourly_report",
        url=os.environ.get("AIRFLOW_URL", "http://127.0.0.1:8080"),
        wait=True,
        poll_every=timedelta(seconds=2),
        retries=3,
    )
