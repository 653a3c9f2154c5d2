"""Recognises scikit-learn's scorers by what they are made of, never by what they are called.

A scorer has no public attributes, and the names of its private ones may change. So its parts are
told apart by their values, or else read from its ``repr``.
"""

import io
import pickle
import re
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from sklearn.metrics import get_scorer, get_scorer_names

from permview._metrics.custom import RESPONSES


class Recipe(NamedTuple):
    """What ``make_scorer`` was given."""

    function: Any
    arguments: dict[str, Any]
    is_loss: bool
    response: Any
    """The name of the model's method, or several to try in order."""


def is_from_make_scorer(scorer: Any) -> bool:
    """Whether ``make_scorer`` made it."""
    return type(scorer) is type(_stock()["r2"])


def recipe(scorer: Any) -> Recipe | None:
    """None unless it is a made scorer that holds exactly one value of each kind."""
    if not is_from_make_scorer(scorer):
        return None
    values = getattr(scorer, "__dict__", {}).values()
    match (
        [each for each in values if callable(each)],
        [each for each in values if isinstance(each, dict)],
        [each for each in values if type(each) is int],
        [each for each in values if _is_response(each)],
    ):
        case [function], [arguments], [1 | -1 as sign], [response]:
            return Recipe(function, arguments, sign < 0, response)
    return None


def known_name(scorer: Any) -> str:
    """The name under which scikit-learn has this very scorer, or nothing."""
    if isinstance(scorer, str):
        return scorer
    if not is_from_make_scorer(scorer):
        return ""
    if (own := recipe(scorer)) and any(hasattr(each, "shape") for each in own.arguments.values()):
        return ""
    if own:
        return next((name for name, each in _stock().items() if recipe(each) == own), "")
    pickled = _pickled(scorer)
    return next((name for name, each in _stock().items() if _pickled(each) == pickled), "")


def is_loss(scorer: Any) -> bool:
    """Whether the score is a loss that was negated."""
    if isinstance(scorer, str):
        return scorer.startswith("neg_")
    if own := recipe(scorer):
        return own.is_loss
    return is_from_make_scorer(scorer) and "greater_is_better=False" in repr(scorer)


def reads_scores(scorer: Any) -> bool:
    """Whether a made scorer asks for probabilities or decision values."""
    if own := recipe(scorer):
        return bool(own.response != "predict")
    return "response_method='predict'" not in repr(scorer)


def function_name(scorer: Any) -> str:
    if own := recipe(scorer):
        return getattr(own.function, "__name__", "")
    if is_from_make_scorer(scorer) and (found := re.match(r"make_scorer\((\w+),", repr(scorer))):
        return found[1]
    return getattr(scorer, "__name__", "")


@cache
def _stock() -> dict[str, Any]:
    return {name: get_scorer(name) for name in get_scorer_names()}


def _is_response(value: Any) -> bool:
    names = value if isinstance(value, list | tuple) else [value]
    return all(
        isinstance(name, str) and name in (*RESPONSES, "predict_log_proba") for name in names
    )


def _pickled(scorer: Any) -> bytes:
    """Equal for scorers with equal parts. A function is stored as its module and name."""
    pickler = pickle.Pickler(buffer := io.BytesIO())
    pickler.fast = True  # otherwise equal strings are stored differently from identical ones
    with suppress(Exception):  # such as a lambda, which none of scikit-learn's own scorers holds
        pickler.dump(scorer)
    return buffer.getvalue()
