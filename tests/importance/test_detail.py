import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import recall_score

from permview._importance.api import _job
from permview._importance.compute.detail import describe
from tests import naive
from tests.samples import numbers


def test_classes_and_flips_equal_a_naive_shuffle():
    X, y = numbers("multiclass")
    model = LogisticRegression().fit(X, y)
    detail = describe(
        _job(model, X, y, {"scoring": "f1_macro"}, True)._engine.plan, "x0", "f1_macro"
    )

    tables = [naive.shuffled(X, [0], rows) for rows in naive.donors(len(X), 5)]
    recalls = [recall_score(y, model.predict(table), average=None) for table in (X, *tables)]
    assert detail.by_class_metric == "recall"
    assert list(detail.by_class.values()) == pytest.approx(
        recalls[0] - np.mean(recalls[1:], axis=0)
    )
    before, after = model.predict(X), model.predict(tables[0])
    assert (detail.n_flipped, detail.n_rows) == ((before != after).sum(), len(X))
    assert {row.flipped for row in detail.rows} == {True, False}
    for row in detail.rows:
        assert float(row.after["x0"]) == pytest.approx(tables[0][row.row, 0], rel=1e-5)
        assert row.predicted_after == str(after[row.row])


def test_a_regression_shows_the_rows_that_moved_most():
    X, y = numbers()
    detail = describe(_job(LinearRegression().fit(X, y), X, y, {}, True)._engine.plan, "x1", "r2")
    [rows] = naive.donors(len(X), 1)
    assert detail.rows[0].row == np.abs(X[rows, 1] - X[:, 1]).argmax()
    assert not detail.by_class


def test_examples_have_the_frames_labels_and_a_rare_class():
    X, _ = numbers()
    y = np.arange(len(X)) >= len(X) - 4
    frame = pd.DataFrame(X, index=[f"loan {at}" for at in range(len(X))])
    detail = describe(
        _job(LogisticRegression().fit(frame, y), frame, y, {}, True)._engine.plan,
        "0",
        "d2_brier_score",
    )
    assert [row.label for row in detail.rows] == [f"loan {row.row}" for row in detail.rows]
    assert {row.truth for row in detail.rows} == {"True", "False"}
    assert len({row.row for row in detail.rows}) == 6
