"""Matchers: mappers in the form that the engine uses, from keys to members of partitions and back."""
