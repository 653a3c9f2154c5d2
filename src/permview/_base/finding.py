"""The one form in which any layer tells the user something about a run."""

from dataclasses import dataclass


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
