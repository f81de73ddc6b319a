"""Keeps secrets out of all that is stored, shown or sent."""
