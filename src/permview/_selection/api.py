"""Feature selection in a live widget."""

import inspect
from typing import TYPE_CHECKING, Any

from permview._inputs.options import Options
from permview._run.run import Run
from permview._selection.candidates import OPTIONS, Candidates, checked_tolerance
from permview._selection.job import SelectionJob

if TYPE_CHECKING:
    from permview._selection.widget import SelectionWidget


def select(
    model: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = 5,
    tolerance: float | None = None,
    n_features_to_select: int | float | None = None,
    keep: Any = (),
    background: bool | None = None,
    **options: Any,
) -> "SelectionWidget":
    """Find the fewest features that score as well as any number. In a notebook it returns at once.

    It drops the weakest features by held-out importance, refits, and does so again. A live chart
    shows the score at each size, from rows that played no part in choosing the features.

    Parameters
    ----------
    model : estimator
        It is cloned for each fit, and need not be fitted.
    X : frame, array, sparse matrix or list
        All rows, except any that you keep for a last test.
    y : array
        The true labels, matched to X by position.
    cv : int, splitter or iterable of splits, default 5
        An int shuffles, stratifies classes and respects `clusters`.
    tolerance : float, default None
        How far below the best score the marked size may be. None allows only a loss that
        is both small and within noise.
    n_features_to_select : int or float, default None
        Measure this number or share of the features too, and choose it.
    keep : list of names or positions, default ()
        Columns or groups that are never dropped.
    background : bool, default None
        Whether to run in a thread. None does so wherever the notebook host allows it.
    scoring : str, scorer or Metric, default "auto"
        One metric, as in `explain`.
    n_repeats : int, "auto" or "exact", default "auto"
        How often to shuffle each feature for each ranking. "auto" is 3.
    random_state : int, RandomState or None, default 0
        For the folds, the shuffles and a model that has no seed of its own.
    groups : dict, "correlated", "onehot", a list of these, or array, default None
        Columns that stay or go together, and count as one feature.
    clusters : array, or the name of a column or index level, default None
        One label per row. Rows that share a label count as one observation, and stay in one fold.
        None allows for the dependence that it finds, and False treats rows as independent.
    sample_weight : array, default None
        One weight per row, for the scores and the training.
    feature_names : list, default None
        One label per column.
    max_seconds : float, default None
        A time budget. A run that uses it up is marked partial.
    confidence : float, default 0.95
        The level of the intervals.
    n_jobs : int, default None
        How many fits run at once, with the caller's joblib backend.
    shuffle : Blocks or callable, default None
        `Blocks` is for ordered rows, and keeps the folds in order.
    target : class label, or an output's name or position, default None
        Score one class against the rest, or one of several outputs.
    fit_params : dict, default None
        Keywords for the model's ``fit``. Values with an entry per row are cut to the training rows.
    engine : "auto", "batched" or "plain", default "auto"
        As in `explain`.

    Returns
    -------
    widget
        It has ``result()``, ``snapshot``, ``pause()``, ``resume()`` and ``close()``. The first two
        give a `Selection`, of the size that is marked or was clicked.

    Examples
    --------
    >>> import permview
    >>> from sklearn.linear_model import Ridge
    >>> X, y = permview.datasets.make_gate("and")
    >>> widget = permview.select(Ridge(), X.assign(c=range(len(X))), y)  # it prints in a script
    Feature selection: R² on 1,000 rows in 5 folds
    ...
    >>> widget.result().features
    ['a', 'b']
    """
    from permview._selection.widget import launch

    tolerance = checked_tolerance(tolerance)
    candidates = Candidates(model, X, y, options | {"cv": cv}, keep, live=True)
    return launch(Run(SelectionJob(candidates, tolerance, n_features_to_select)), background)


# Spell out ``**options`` for ``help`` and tab completion.
*_own, _ = inspect.signature(select).parameters.values()
select.__signature__ = inspect.signature(select).replace(  # type: ignore[attr-defined]
    parameters=[*_own, *(inspect.signature(Options).parameters[name] for name in OPTIONS)]
)
