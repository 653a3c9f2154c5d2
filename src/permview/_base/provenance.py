"""Where a result came from, for whoever reviews it."""

from collections.abc import Mapping

VERSION = "0.1.0"

Provenance = tuple[tuple[str, str], ...]
"""Labels with their texts, such as ``("Model", "Ridge")``. Empty in results of older releases."""


def merged(by_result: Mapping[str, Provenance]) -> Provenance:
    """Of labelled results. What they share is said once, and the rest for each."""
    known = {result: dict(own) for result, own in by_result.items()}
    lines = []
    for label in dict.fromkeys(label for own in known.values() for label in own):
        texts = {result: own.get(label, "not recorded") for result, own in known.items()}
        shared = set(texts.values())
        each = "\n".join(f"{result}: {text}" for result, text in texts.items())
        lines.append((label, shared.pop() if len(shared) == 1 else each))
    return tuple(lines)
