"""Hides the real package, for `make test-bare`."""

raise ModuleNotFoundError("No module named 'numba'", name="numba")
