"""Starts runs, hands their attempts to workers, and stores the results."""
