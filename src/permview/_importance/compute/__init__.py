"""Calls the algorithm until the stopping rule is met, and turns its tallies into a record."""
