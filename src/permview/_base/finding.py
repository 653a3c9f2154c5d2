"""The one form in which any layer tells the user something about a run."""

from collections.abc import Sequence
from dataclasses import dataclass

_TIP = "\nTip: "


@dataclass(frozen=True)
class Finding:
    """Something that a reader of a result should know. ``Result.findings`` lists them.

    Attributes
    ----------
    kind : str
        A short name, such as "correlated" or "leak". docs/troubleshooting.md lists them.
    features : tuple of str
        The features that it is about, if any.
    message : str
        What was found, in plain words, and what to do next.
    """

    __module__ = "permview"  # pickles then name it by its public path

    kind: str
    features: tuple[str, ...]
    message: str


def listed(names: Sequence[object], limit: int = 3) -> str:
    """``"a", "b" and "c"``, or the first few and a count."""
    texts = [f'"{name}"' for name in names[:limit]]
    if len(names) > limit:
        texts.append(f"{len(names) - limit:,} more")
    return texts[0] if len(texts) == 1 else f"{', '.join(texts[:-1])} and {texts[-1]}"


def it(names: Sequence[object]) -> str:
    return "it" if len(names) == 1 else "them"


def with_tip(fact: str, tip: str) -> str:
    """A message whose end is for the programmer: an option to pass, or a call to make.

    A report leaves the tip out, so `fact` must stand alone and have no Python in it.
    """
    return f"{fact}{_TIP}{tip}"


def without_tip(message: str) -> str:
    return message.partition(_TIP)[0]
