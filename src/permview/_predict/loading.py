"""Imports the modules that need numba, which is slow to load and may be broken or absent."""

from importlib import import_module
from typing import Any

from permview._predict.base import Unsupported


def load(name: str) -> Any:
    """A module of this package."""
    try:
        return import_module(f"{__package__}.{name}")
    except Exception as error:  # a numba that does not match numpy or LLVM fails in many ways
        raise Unsupported(f"numba could not be loaded ({type(error).__name__}: {error})") from error
