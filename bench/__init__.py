"""Benchmarks. `make bench` compares Partwise with Airflow; docs/performance.md has the method and the figures."""
