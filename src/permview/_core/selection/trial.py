"""One fit on some of the features, and what its held-out rows say of it."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import sklearn
from joblib import parallel_config

from permview._base.types import Floats
from permview._base.warnings import Caught, catching
from permview._core.engine import Engine
from permview._inputs.candidates import Candidates, Kept
from permview._inputs.folds import Folds
from permview._metrics.constant import constant_score
from permview._predict.refit import refers_to_columns
from permview._stats.contributions import Contributions


class Trial(NamedTuple):
    kept: Kept
    fold: int
    inner: int | None = None
    """Which split of the fold's training rows to use. None uses the fold itself."""


@dataclass(frozen=True)
class Score:
    metric: str
    is_loss: bool
    value: float
    errors: Contributions | None
    """What each row, cluster or block adds to the error of the score, if the metric can tell."""
    perfect: float | None
    constant: float | None
    """The score of a model that ignores X."""


@dataclass(frozen=True)
class Outcome:
    score: Score | None
    importances: Floats | None
    """One for each kept feature."""
    held: bool
    """Whether the dropped columns stayed, at one value each."""
    batched: bool
    """Whether the search for a faster evaluator found none."""
    warnings: Caught


def attempt(
    candidates: Candidates, trial: Trial, scores: bool, ranks: bool, batched: bool
) -> Outcome:
    """Fit the model. Then score it, measure its features, or both.

    `batched` skips the search for a faster evaluator, which can cost a third as much as the fit.
    """
    caught: Caught = {}
    try:
        with catching(caught):
            fold, model, held = _fit(candidates, trial)
            if batched:
                fold.options = replace(fold.options, engine="batched")
            engine = Engine(fold.inputs(0, model))
            caught.update(engine.warnings)
            is_whole = len(trial.kept) == len(candidates.features)
            score = _score(engine, with_constant=is_whole) if scores else None
            importances = _importances(engine) if ranks else None
    except Exception as error:
        error.add_note(
            f"This happened in fold {trial.fold + 1} of {len(candidates.splits)}, with "
            f"{len(trial.kept):,} of {len(candidates.features):,} features."
        )
        raise
    choice = engine.report.choice
    found_none = bool(choice and choice.reason.startswith("batched") and not engine._warm_up.is_on)
    return Outcome(score, importances, held, found_none, caught)


def attempt_in_worker(candidates: Candidates, *task: Any) -> Outcome:
    # The workers already fill the cores, so the model's own n_jobs must not multiply them.
    with sklearn.config_context(**candidates.config), parallel_config(backend="sequential"):
        return attempt(candidates, *task)


def _fit(candidates: Candidates, trial: Trial) -> tuple[Folds, Any, bool]:
    """A constant column carries no information, so holding one stands in for dropping it."""
    kept, fold, inner = trial
    split = candidates.splits[fold] if inner is None else candidates.inner[fold][inner]
    is_whole = len(kept) == len(candidates.features)
    if is_whole or not _needs_all_columns(candidates):
        narrowed = candidates.narrowed(kept, split, hold=False)
        try:
            return narrowed, narrowed.fit(0), False
        except Exception:  # a pipeline's step may name columns in its code, where nobody can see
            if is_whole or not any(
                key.endswith("steps") for key in candidates.template.get_params()
            ):
                raise
    narrowed = candidates.narrowed(kept, split, hold=True)
    return narrowed, narrowed.fit(0), True


def _needs_all_columns(candidates: Candidates) -> bool:
    """A function may pick columns by position, and would then pick others without an error."""
    has_function = any(
        key.endswith("__func") and value is not None and not isinstance(value, np.ufunc)
        for key, value in candidates.template.get_params().items()
    )
    has_cells = len(getattr(candidates.table, "row_shape", ())) > 1
    return has_function or has_cells or refers_to_columns(candidates.template)


def _score(engine: Engine, with_constant: bool) -> Score:
    metric, *others = engine.inputs.metrics
    if others or not metric.is_score:
        raise ValueError("scoring must give one number, and compare the predictions with y.")
    errors = engine.report.baselines.parts(metric)
    constant = constant_score(metric) if with_constant else None
    is_loss = metric.sense == "loss"
    return Score(metric.name, is_loss, float(metric.baseline), errors, metric.perfect, constant)


def _importances(engine: Engine) -> Floats:
    while not engine.finished:
        engine.step(lambda note: None)
    return np.array([tallies[0].values.mean() for tallies in engine.state.tallies])
