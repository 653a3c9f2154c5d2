"""Probabilities of classes from those of contests, by Wu, Lin and Weng's second method.

libsvm stops its iteration far from the limit, even for two classes, so the same steps are taken.
"""

import numpy as np

from permview._base.types import Floats
from permview._predict.jit.compiler import kernel, step


@kernel
def couple(chances: Floats, k: int, error: float) -> Floats:
    """Rows x classes. A row is NaN if `error` in the chances could change the number of steps."""
    out, enough = np.empty((len(chances), k)), 0.005 / k
    p, form, slopes = np.empty(k), np.empty((k, k)), np.empty(k)
    for row in range(len(chances)):
        _fill_form(chances, row, form)
        p[:] = 1 / k
        for _ in range(max(100, k)):
            value, residual = 0.0, 0.0
            for i in range(k):
                slopes[i] = 0.0
                for j in range(k):
                    slopes[i] += form[i, j] * p[j]
                value += p[i] * slopes[i]
            for i in range(k):
                residual = max(residual, abs(slopes[i] - value))
            if abs(residual - enough) <= error:
                p[:] = np.nan
            if residual <= enough + error:
                break
            for i in range(k):
                move = (value - slopes[i]) / form[i, i]
                shrink = 1 / (1 + move)
                p[i] += move
                value = (value + move * (move * form[i, i] + 2 * slopes[i])) * shrink * shrink
                for j in range(k):
                    slopes[j] = (slopes[j] + move * form[i, j]) * shrink
                    p[j] *= shrink
        for i in range(k):
            out[row, i] = p[i]
    return out


@step
def _fill_form(chances: Floats, row: int, form: Floats) -> None:
    """The quadratic form that the probabilities minimise."""
    contest = 0
    for i in range(len(form)):
        form[i, i] = 0.0
    for i in range(len(form)):
        for j in range(i + 1, len(form)):
            wins = chances[row, contest]
            form[i, i] += (1 - wins) ** 2
            form[j, j] += wins**2
            form[i, j] = form[j, i] = -wins * (1 - wins)
            contest += 1
