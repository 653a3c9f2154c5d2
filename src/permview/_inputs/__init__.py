"""The user's arguments, checked and copied. Every refusal here comes before any thread starts."""

from permview._inputs.inputs import Inputs

__all__ = ["Inputs"]
