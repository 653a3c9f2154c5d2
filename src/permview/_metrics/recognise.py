"""Recognises scikit-learn's scorers by what they are made of, never by what they are called."""

from functools import cache
from typing import Any

from sklearn.metrics import get_scorer, get_scorer_names

_PARTS = ("_score_func", "_sign", "_kwargs", "_response_method")
"""A scorer has no public attributes. The tests fail if these private ones change."""


def is_from_make_scorer(scorer: Any) -> bool:
    """Whether ``make_scorer`` made it."""
    return type(scorer) is type(_stock()["r2"])


def known_name(scorer: Any) -> str:
    """The name under which scikit-learn has this very scorer, or nothing."""
    if isinstance(scorer, str):
        return scorer
    if not is_from_make_scorer(scorer) or any(
        hasattr(each, "shape") for each in scorer._kwargs.values()
    ):
        return ""
    same = (name for name, other in _stock().items() if _parts(other) == _parts(scorer))
    return next(same, "")


def is_loss(scorer: Any) -> bool:
    """Whether the score is a loss that was negated."""
    scorer = _stock().get(scorer) if isinstance(scorer, str) else scorer
    return is_from_make_scorer(scorer) and scorer._sign < 0


def reads_scores(scorer: Any) -> bool:
    """Whether a made scorer asks for probabilities or decision values."""
    return bool(scorer._response_method != "predict")


def function_of(scorer: Any) -> tuple[Any, dict[str, Any]]:
    """The function and keyword arguments that ``make_scorer`` was given."""
    return scorer._score_func, scorer._kwargs


def function_name(scorer: Any) -> str:
    return getattr(scorer._score_func if is_from_make_scorer(scorer) else scorer, "__name__", "")


@cache
def _stock() -> dict[str, Any]:
    return {name: get_scorer(name) for name in get_scorer_names()}


def _parts(scorer: Any) -> list[Any]:
    return [getattr(scorer, part) for part in _PARTS]
