"""Runs tasks in worker processes. Nothing here opens the database."""
