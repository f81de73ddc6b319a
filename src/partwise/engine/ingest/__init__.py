"""Stores events, and applies them and their watermarks to the partitions that they feed."""
