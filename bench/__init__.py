"""Benchmarks. `make bench` compares Partwise with its peers; docs/performance.md has the method and the figures."""
