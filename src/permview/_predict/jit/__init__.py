"""Compiles, caches and loads kernels. Only `loading` and `cache` work without numba."""
