"""Where a result came from, for whoever reviews it."""

Provenance = tuple[tuple[str, str], ...]
"""Labels with their texts, such as ``("Model", "Ridge")``. Empty in results of older releases."""
