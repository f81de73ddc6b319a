"""Ready-made links to other systems. `partwise.integrations.spark` and `.airflow` are public."""
