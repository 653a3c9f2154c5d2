"""The user's arguments, checked and copied. Every refusal here comes before any thread starts."""

from permview._inputs.inputs import Inputs, read_inputs

__all__ = ["Inputs", "read_inputs"]
