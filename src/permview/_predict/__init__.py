"""Evaluators turn shuffles into predictions."""
