"""The part of Airflow's REST API that producers use, so that they can be pointed at Partwise unchanged."""
