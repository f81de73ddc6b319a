"""Loads facts from the ledger, asks the rules in `planning`, and stores what they answer.

Each operation takes a `Transaction`, so that several can share a commit.
"""
