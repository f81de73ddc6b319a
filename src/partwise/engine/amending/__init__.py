"""Applies amendments to the partitions of the Dags that read their assets."""
