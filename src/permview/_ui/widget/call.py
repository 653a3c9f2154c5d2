"""The Python call that repeats a run."""

import ast
from collections.abc import Mapping


def python_call(options: Mapping[str, object]) -> str:
    """An option that cannot be spelled out, such as an array, appears as a variable."""
    arguments = ["model", "X", "y", *(_argument(name, value) for name, value in options.items())]
    return f"permview.explain({', '.join(arguments)})"


def _argument(name: str, value: object) -> str:
    ours = type(value).__module__ == "permview"
    try:
        (ast.parse if ours else ast.literal_eval)(repr(value))
    except (SyntaxError, ValueError):
        return f"{name}={name}"
    return f"{name}={'permview.' * ours}{value!r}"
