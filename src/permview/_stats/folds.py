"""What cross-validation adds to an interval, as the folds' models train on each other's rows."""

import numpy as np

from permview._base.types import Floats

WIDEN = np.array([[1.1], [1.25]])
"""For the lower and the upper half of the interval of a feature with no effect."""
FADES_AT = 3.0
"""The effect, in standard errors, at which half of that is left. All are set by simulation."""
SCORE_WIDEN = 1.2
"""For the interval of a score, or of a difference in score. Set by simulation."""
REFIT_DF = 8
"""The degrees of freedom of `refit_error`, for any number of folds. Set by simulation."""


def widening(effects: Floats, se: Floats, n_folds: int) -> Floats:
    """Two rows, with a factor for each half of each feature's interval.

    One fold's noise trains the other folds' models. That adds to the variance of a feature that is
    itself noise, and beside a clear effect it does not count. It also sets each model against its
    own test rows, which can put such a feature about √k standard errors below zero.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        z = np.nan_to_num(effects / se).clip(-1e3, 1e3)
    lower, upper = 1 + (WIDEN - 1) / (1 + (z.clip(min=0) / FADES_AT) ** 4)
    return np.array([lower, np.maximum(upper, np.minimum(-z, 1.2 * np.sqrt(n_folds)) / 1.9)])


def refit_error(means: Floats, within: Floats, test_over_train: float) -> Floats:
    """The standard error for a model that is fitted again on new rows: Nadeau and Bengio's.

    `means` is folds x features, and `within` the variance of a fold's mean from its own rows. A
    few folds can agree by luck, so the variance between them is taken to be at least `within`.
    """
    known = means[~np.isnan(means).any(axis=1)]
    between = known.var(axis=0, ddof=1) if len(known) > 1 else 0
    return np.asarray(np.sqrt((1 / len(means) + test_over_train) * np.fmax(between, within)))
