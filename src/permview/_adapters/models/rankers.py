"""Learning-to-rank models: how each library scores them, and how it is told the queries."""

import json
import re
from typing import Any, NamedTuple

import numpy as np

from permview._base.types import Indices

_FIT_ARGUMENT = {"XGBRanker": "qid", "LGBMRanker": "group", "CatBoostRanker": "group_id"}
_LIGHTGBM_OBJECTIVES = (
    "lambdarank",
    "rank_xendcg",
    "xendcg",
    "xe_ndcg",
    "xe_ndcg_mart",
    "xendcg_mart",
)


class Ranking(NamedTuple):
    """A metric of each query's order."""

    name: str = "ndcg"
    """Or "map", or "pre" for precision."""
    top: int | None = None
    linear_gain: bool = False
    """Whether a row gains its label, and not 2 to the power of its label, less 1."""
    ties_worst_first: bool = False
    """Otherwise rows with the same score stay in their order."""
    gains: tuple[float, ...] = ()
    """The gain of each label from 0 up, if the model has its own."""
    empty_score: float = 1.0
    """What a query with no relevant row scores."""


def ranking_of(model: Any) -> Ranking | None:
    """The metric that the model's library would report, or NDCG. None unless it is a ranker."""
    kind, library = _ranker_class(model), type(model).__module__.partition(".")[0]
    if kind == "CatBoostRanker":
        return Ranking(linear_gain=True, ties_worst_first=True)
    if kind == "LGBMRanker" or (library == "lightgbm" and hasattr(model, "params")):
        params = getattr(getattr(model, "booster_", model), "params", None) or model.get_params()
        is_ranker = kind or params.get("objective") in _LIGHTGBM_OBJECTIVES
        return _lightgbm(params) if is_ranker else None
    if kind and not model.__sklearn_is_fitted__():
        return Ranking()
    if kind or (library == "xgboost" and hasattr(model, "save_config")):
        learner = json.loads((model.get_booster() if kind else model).save_config())["learner"]
        if kind or learner["objective"]["name"].startswith("rank:"):
            return _xgboost(learner)
    return None


def fit_arguments(model: Any, queries: Indices) -> dict[str, Any]:
    """What a ranker's ``fit`` needs, for rows that are sorted by query."""
    if (argument := _FIT_ARGUMENT.get(_ranker_class(model))) is None:
        return {}
    return {argument: np.unique(queries, return_counts=True)[1] if argument == "group" else queries}


def _ranker_class(model: Any) -> str:
    names = (kind.__name__ for kind in type(model).__mro__)
    return next((name for name in names if name in _FIT_ARGUMENT), "")


def _lightgbm(params: dict[str, Any]) -> Ranking:
    metrics = _setting(params, "metric", "metrics", "metric_types")
    is_map = bool(metrics) and metrics[0] in ("map", "mean_average_precision")
    tops = _setting(params, "eval_at", "ndcg_eval_at", "ndcg_at", "map_eval_at", "map_at")
    gains = () if is_map else tuple(map(float, _setting(params, "label_gain")))
    return Ranking("map" if is_map else "ndcg", max(map(int, tops), default=5), gains=gains)


def _setting(params: dict[str, Any], *aliases: str) -> list[Any]:
    """LightGBM takes one value, several, or text with commas between them."""
    value: Any = next((params[name] for name in aliases if params.get(name) is not None), [])
    return re.findall(r"[^,\s]+", value) if isinstance(value, str) else list(np.ravel(value))


def _xgboost(learner: dict[str, Any]) -> Ranking:
    params = learner["objective"].get("lambdarank_param", {})
    linear = params.get("ndcg_exp_gain") == "0"
    if learner["metrics"] and (
        own := re.fullmatch(r"(ndcg|map|pre)@?(\d*)(-?)", learner["metrics"][-1]["name"])
    ):
        return Ranking(
            own[1], int(own[2]) if own[2] else None, linear, empty_score=float(not own[3])
        )
    top = int(params.get("lambdarank_num_pair_per_sample", 0))
    top = top if top < 2**31 else 32  # XGBoost writes "not set" as the largest number
    name = "map" if learner["objective"]["name"] == "rank:map" else "ndcg"
    return Ranking(name, top if params.get("lambdarank_pair_method") == "topk" else None, linear)
