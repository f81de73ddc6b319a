"""Partitions as the other parts of the engine handle them, and the one place that applies the lifecycle."""
