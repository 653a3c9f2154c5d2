"""Runs a measurement. It knows nothing of notebooks or charts. Start with `algorithm`."""
