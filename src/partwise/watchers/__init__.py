"""Reads folders, Delta logs and Iceberg snapshots, and turns what changed into events."""
