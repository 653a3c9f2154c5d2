"""The entry point for partial dependence."""

import math
import time
from dataclasses import replace
from functools import partial
from typing import Any, Literal

from permview._adapters.data.truth import read_truth
from permview._adapters.models import as_model
from permview._adapters.models.checks import check_columns
from permview._base.settings import Settings
from permview._effects.job import EffectsJob
from permview._effects.pairs import read_pairs
from permview._effects.result import Effects
from permview._effects.source import Fitted, Source, response_of
from permview._inputs.features import Features
from permview._inputs.folds import Folds
from permview._inputs.leaks import find_leak
from permview._inputs.options import Options, is_whole
from permview._inputs.rows import read_rows
from permview._metrics.outputs.responses import Outputs
from permview._run.waiting import finish

_MOST_VALUES = 1_000


def effects(
    model: Any,
    X: Any,
    *,
    features: Any = None,
    pairs: Any = None,
    target: Any = None,
    groups: Any = None,
    grid_resolution: int = 30,
    sample_weight: Any = None,
    feature_names: Any = None,
    max_samples: float | None = None,
    max_seconds: float | None = None,
    n_jobs: int | None = None,
    engine: Literal["auto", "batched", "plain"] = "auto",
    cv: Any = None,
    clusters: Any = None,
    by: Any = None,
    y: Any = None,
    fit_params: dict[str, Any] | None = None,
) -> Effects:
    """Partial dependence: the mean prediction when every row has the same value of a feature.

    Columns that are tied to the feature, such as its logarithm or a ratio, move with it on the
    first curve. On a second one they are held fixed.

    Parameters
    ----------
    model : estimator, object with ``predict``, PyTorch module or function of X
        It must be fitted, unless `cv` is given.
    X : frame, array, sparse matrix, tensor or list
        The rows to average over. The grid's values come from them too.
    features : list of names or positions, default None
        The columns or groups to draw. None draws all.
    pairs : list of two names or positions each, default None
        Features to set together, for a surface of up to 16 x 16 values: see ``Effects.pairs``.
    target : class label, or an output's name or position, default None
        None gives a line for each. Of two classes, it gives the second.
    groups : dict, "correlated", "onehot", a list of these, or array, default None
        A one-hot group, or one with few joint values, is drawn as categories. Any other group
        gets a curve for each column.
    grid_resolution : int, default 30
        The most values for a feature, apart from a missing one.
    sample_weight : array, default None
        One weight per row.
    feature_names : list, default None
        One label per column.
    max_samples : int or float, default None
        The number or share of rows to average over. None takes all.
    max_seconds : float, default None
        A time budget. A run that uses it up keeps its finished curves, and is marked partial.
    n_jobs : int, default None
        As in joblib, with the caller's joblib backend.
    engine : "auto", "batched" or "plain", default "auto"
        "batched" turns the compiled paths off. "plain" also turns batching off.
    cv : int, splitter or iterable of splits, default None
        Fit a clone on each fold's training rows, and let it predict its test rows.
    clusters : array, or the name of a column or index level, default None
        One label per row. With `cv`, rows that share a label stay in one fold.
    by : array, or the name of a column or index level, default None
        One label per row. Each segment also gets its own curves, on the same grids.
        A number with many values is cut into quartiles.
    y : array, default None
        The true labels. `cv` needs them. For a function, they tell what its classes are.
        With them, a column that seems to leak the target gets a finding.
    fit_params : dict, default None
        With `cv`, keywords for ``fit``. Values with an entry per row are cut to the training rows.

    Returns
    -------
    Effects
        It has ``to_frame()``, ``chart()`` and ``to_html()``. A notebook shows its curves.

    Examples
    --------
    >>> import permview
    >>> X, y = permview.datasets.make_gate("and")
    >>> curves = permview.effects(lambda X: 2.5 * X.a, X, features=["a"])
    >>> curves.to_frame()[["feature", "value", "prediction"]]
      feature  value  prediction
    0       a      0         0.0
    1       a      1         2.5
    """
    started = time.perf_counter()
    if not (is_whole(grid_resolution) and 2 <= grid_resolution <= _MOST_VALUES):
        raise ValueError(
            f"grid_resolution must be a whole number from 2 to {_MOST_VALUES:,}, "
            f"not {grid_resolution!r}."
        )
    options = Options(
        features=features,
        target=target,
        groups=groups,
        sample_weight=sample_weight,
        feature_names=feature_names,
        max_samples=max_samples,
        max_seconds=max_seconds,
        n_jobs=n_jobs,
        engine=engine,
        cv=cv,
        clusters=clusters,
        by=by,
        fit_params=fit_params,
    )
    rows = read_rows(model, X, y, options)
    table, header = rows.table, rows.header
    truth = read_truth(y, sample_weight, table.n_rows)
    chosen = Features.chosen(table, header, options)
    crossed = [] if pairs is None else read_pairs(pairs, table, header, options.groups)

    def fitted(estimator: Any, test: Any = None) -> Fitted:
        wrapped = as_model(estimator)
        check_columns(estimator, table)
        outputs = Outputs(wrapped, table, truth, target)
        outputs.get(response_of(outputs))  # raises the model's own fault, if it has one
        return Fitted(outputs, table, test)

    if cv is None:
        models = [fitted(model)]
    elif y is None:
        raise ValueError("cv fits the model, so it needs the labels. Pass y=.")
    else:
        folds = Folds(model, X, y, replace(options, max_samples=None), live=False)
        models = [
            fitted(folds.fit(at), test)
            for at, (_, test) in enumerate(folds.splits)
            if not at or time.perf_counter() - started < (max_seconds or math.inf)
        ]
    settings = Settings.here(n_jobs, False)
    targets = models[0].targets
    labels = targets.labels.y if targets.truth.known else None
    source = Source(
        table,
        header.labels,
        truth.weights,
        models,
        options,
        settings,
        provenance=rows.provenance,
        segments=rows.segments,
        findings=rows.findings,
        find_leak=partial(find_leak, table, header.labels, labels, targets.classes is not None),
    )
    n_rows = max_samples and max_samples * (1 if is_whole(max_samples) else table.n_rows)
    seconds = max_seconds and max(max_seconds - (time.perf_counter() - started), 1e-9)
    n_rows = max(int(n_rows), 1) if n_rows else None
    job = EffectsJob(source, chosen, grid_resolution, seconds, n_rows, pairs=crossed)
    return Effects(finish(job))
