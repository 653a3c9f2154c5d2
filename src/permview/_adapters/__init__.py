"""Reads the user's data, model and weights, whichever library they come from."""
