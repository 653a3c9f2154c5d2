"""Evaluators for pipelines and wrappers, built from those of the models inside them."""
