"""Reads Universal Binary JSON, in which XGBoost saves a model several times faster than in text."""

from typing import Any

import numpy as np

from permview._base.cancel import checkpoint

_CODES = {"i": "i1", "U": "u1", "I": "i2", "l": "i4", "L": "i8", "d": "f4", "D": "f8"}
_NUMBERS = {ord(marker): np.dtype(f">{code}") for marker, code in _CODES.items()}
_CONSTANTS = {ord("Z"): None, ord("T"): True, ord("F"): False}


def parse(data: bytes) -> Any:
    """Arrays of one numeric type come as numpy arrays."""
    return _value(data, 0)[0]


def _value(data: bytes, at: int) -> tuple[Any, int]:
    """The value that starts at `at`, and where it ends. The others here do likewise."""
    marker = data[at]
    if marker == ord("["):
        return _array(data, at + 1)
    if marker == ord("{"):
        return _object(data, at + 1)
    if marker == ord("S"):
        return _text(data, at + 1)
    if marker in _CONSTANTS:
        return _CONSTANTS[marker], at + 1
    kind = _NUMBERS[marker]
    return np.frombuffer(data, kind, 1, at + 1).item(), at + 1 + kind.itemsize


def _length(data: bytes, at: int) -> tuple[int, int]:
    end = at + 1 + _NUMBERS[data[at]].itemsize
    return int.from_bytes(data[at + 1 : end]), end


def _text(data: bytes, at: int) -> tuple[str, int]:
    length, at = _length(data, at)
    return data[at : at + length].decode(), at + length


def _array(data: bytes, at: int) -> tuple[Any, int]:
    if data[at] == ord("$"):  # then the type, "#" and the length
        kind, (length, at) = _NUMBERS[data[at + 1]], _length(data, at + 3)
        return np.frombuffer(data, kind, length, at), at + length * kind.itemsize
    items: list[Any] = []
    length, at = _length(data, at + 1) if data[at] == ord("#") else (-1, at)
    while len(items) < length or (length < 0 and data[at] != ord("]")):
        item, at = _value(data, at)
        items.append(item)
    return items, at + (length < 0)


def _object(data: bytes, at: int) -> tuple[dict[str, Any], int]:
    checkpoint()
    members = {}
    while data[at] != ord("}"):
        key, at = _text(data, at)
        members[key], at = _value(data, at)
    return members, at + 1
