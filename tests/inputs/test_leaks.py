"""The check for a column that gives the target away."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from permview._adapters.data import as_table
from permview._inputs.leaks import find_leak

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(1200, 4)), columns=list("abcd"))
Y = (X.a + X.b + 2 * RNG.normal(size=1200) > 0).to_numpy()
PAID = Y * RNG.lognormal(size=1200) * (RNG.random(1200) < 0.98)


def leak(X, y, suspects=None, is_classification=True):
    suspects = range(X.shape[1]) if suspects is None else suspects
    return find_leak(as_table(X), list(X), y, is_classification, suspects)


def test_a_leak_is_named_with_its_twin_and_its_auc():
    [finding] = leak(X.assign(paid=PAID, share=PAID / RNG.uniform(1, 2, 1200)), Y)
    assert finding.features == ("paid", "share")
    assert f"AUC {roc_auc_score(Y, PAID):.2f}" in finding.message


@pytest.mark.parametrize(
    "column",
    [
        np.where(Y, "closed", "open"),
        np.where(Y, X.c, np.nan),
        pd.Series(pd.date_range("2020", periods=1200)).where(Y),
    ],
    ids=["text", "blanks", "dates"],
)
def test_any_kind_of_column_can_leak(column):
    assert leak(X.assign(after=column), Y)[0].features == ("after",)


def test_a_rare_class_in_a_long_table_is_seen():
    long, y = pd.concat([X] * 40), np.arange(48_000) % 2_000 == 7
    assert leak(long.assign(after=y), y)[0].features == ("after",)


def test_earlier_values_of_a_series_are_no_leak_but_later_ones_are():
    y = pd.Series(np.random.default_rng(0).normal(size=1200).cumsum())
    lags = X.assign(lag=y.shift(1), week=y.shift(7))
    assert not leak(lags, y.to_numpy(), is_classification=False)
    for name, column in {"copy": y, "lead": y.shift(-1)}.items():
        [finding] = leak(lags.assign(**{name: column}), y.to_numpy(), is_classification=False)
        assert finding.features == (name,)


def test_ids_honest_columns_and_columns_that_the_model_ignores_are_not_named():
    assert not leak(X.assign(id=[f"row {at}" for at in range(1200)]), Y)
    assert not leak(X.assign(paid=PAID), Y, suspects=[0, 1])
    assert not leak(X, (X.a + X.b / 2 + X.c / 2).to_numpy() + PAID / 9, is_classification=False)


def test_a_failure_is_a_finding():
    assert [each.kind for each in leak(X, Y, suspects=[9])] == ["check_failed"]
