"""One fit on some of the features, and what held-out rows say of such fits."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from permview._adapters.models import as_model
from permview._base.types import Floats
from permview._base.warnings import Caught, catching, pass_on
from permview._importance.compute.baselines import Baselines
from permview._importance.compute.engine import Engine
from permview._inputs import Inputs
from permview._metrics.constant import constant_score
from permview._metrics.ranks import ranks_well
from permview._selection.candidates import Candidates, Kept
from permview._stats.contributions import Contributions


class Trial(NamedTuple):
    kept: Kept
    fold: int
    inner: int | None = None
    """Which split of the fold's training rows to use. None uses the fold itself."""


class Importances(NamedTuple):
    values: Floats
    """One for each kept feature."""
    is_batched: bool
    """Whether the search for a faster evaluator found none."""


@dataclass(frozen=True)
class Outcome:
    model: Any = None
    """The fitted model, if it is the fold's own. Its test rows are scored with all the others."""
    ranking: Importances | None = None
    """From the held-out part of an inner split."""
    error: Exception | None = None
    """From a fit that may have failed only for lack of columns."""


@dataclass(frozen=True)
class Score:
    """Of one size: the folds' models, each on its own features, as one predictor of all rows."""

    metric: str
    is_loss: bool
    value: float
    by_fold: Floats
    errors: Contributions | None
    """What each row, cluster or block adds to the error of the score, if the metric can tell."""
    perfect: float | None
    constant: float | None
    """The score of a model that ignores X."""
    ranks_well: bool
    """Probabilities may be far off, as with class weights, and still put the rows in order."""


def attempt(candidates: Candidates, trial: Trial) -> Outcome:
    """Fit the model. After an inner split, measure its features too."""
    kept, fold, inner = trial
    folds = candidates.folds
    train, test = folds.splits[fold] if inner is None else candidates.inner[fold][inner]
    rows, features = candidates.narrowed(kept)
    caught: Caught = {}
    try:
        with catching(caught):
            model = (candidates.pruned(kept) or folds.refit).fit(rows.table, train)
        pass_on(caught)  # a fit that fails is tried in another way, so its warnings do not count
        if inner is None:
            return Outcome(model)
        rows, truth = rows.within(test), folds.truth.within(test)
        inputs = Inputs(rows, truth, [(as_model(model), rows.table)], folds.settings, features)
        return Outcome(ranking=_ranking(inputs))
    except Exception as error:
        error.add_note(
            f"This happened in fold {fold + 1} of {len(folds.splits)}, with "
            f"{len(kept):,} of {len(candidates.features):,} features."
        )
        if len(kept) < len(candidates.features) and candidates.may_lack_columns(error):
            return Outcome(error=error)
        raise


def score(candidates: Candidates, fitted: Sequence[tuple[Kept, Any]]) -> Score:
    """`fitted` has each fold's features and model."""
    engine = Engine(_out_of_fold(candidates, fitted))
    pass_on(engine.inputs.scoring.warnings)
    metric, *others = engine.inputs.scoring.metrics
    if others or not metric.is_score:
        raise ValueError("scoring must give one number, and compare the predictions with y.")
    return Score(
        metric.name,
        metric.sense == "loss",
        float(metric.baseline),
        np.array(metric.fold_scores),
        Baselines(engine.inputs, engine.plan.units).parts(metric),
        metric.perfect,
        constant_score(metric),
        "predict_proba" in metric.methods and ranks_well(engine.inputs.scoring.outputs),
    )


def rank(candidates: Candidates, kept: Kept, models: Sequence[Any]) -> Importances:
    """From the test rows of every fold."""
    return _ranking(_out_of_fold(candidates, [(kept, model) for model in models]))


def _out_of_fold(candidates: Candidates, fitted: Sequence[tuple[Kept, Any]]) -> Inputs:
    folds, tested = candidates.folds, candidates.folds.tested
    narrowed = {kept: candidates.narrowed(kept) for kept in dict(fitted)}
    rows = {kept: own.within(tested.rows) for kept, (own, _) in narrowed.items()}
    parts = [(as_model(model), rows[kept].table) for kept, model in fitted]
    first, truth = fitted[0][0], folds.truth.within(tested.rows)
    return Inputs(rows[first], truth, parts, folds.settings, narrowed[first][1], tested)


def _ranking(inputs: Inputs) -> Importances:
    pass_on(inputs.scoring.warnings)
    engine = Engine(inputs)
    while not engine.finished:
        engine.step(lambda note: None)
    return Importances(engine.means, engine.is_batched)
