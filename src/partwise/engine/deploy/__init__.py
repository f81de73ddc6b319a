"""Brings definitions into force, and counts the progress of changed Dags again."""
