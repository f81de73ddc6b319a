"""The operations. Each takes the `Work` of one transaction, so several can share a commit."""
