"""What a model's output is taken to mean. Each case is set beside one whose meaning is plain."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator
from sklearn.cluster import KMeans
from sklearn.ensemble import IsolationForest, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score, log_loss, mean_absolute_error, roc_auc_score
from sklearn.mixture import GaussianMixture
from sklearn.multioutput import MultiOutputClassifier

import permview
from tests import naive
from tests.samples import assert_like_sklearn, kinds, numbers

RNG = np.random.default_rng(0)
X, W = RNG.normal(size=(150, 4)), RNG.normal(size=(4, 3))
NOISY = X @ W + RNG.normal(size=(150, 3))
LABELS, TAGS = NOISY.argmax(axis=1), (NOISY > 0).astype(int)


def run(model, y, rows=X, **options):
    return permview.importance(model, rows, y, n_repeats=2, **options)


def assert_scores_as(result, score, rows=X):
    expected = naive.importances(score, rows, 2)
    assert expected.any()
    np.testing.assert_allclose(result.importances, expected, atol=1e-9)


def chances(rows):
    return softmax(rows @ W, axis=1)


@pytest.mark.parametrize("absent", [0, 1, 2])
@pytest.mark.parametrize("dtype", [int, float])
def test_labels_stay_labels_when_y_lacks_a_class(absent, dtype):
    rows, y = X[absent != LABELS], LABELS[absent != LABELS]

    def said(rows):
        return chances(rows).argmax(axis=1).astype(dtype)

    result = run(said, y, rows, scoring="accuracy")
    assert_scores_as(result, lambda rows: np.mean(said(rows) == y), rows)


def test_cluster_numbers_are_compared_and_not_subtracted():
    model = KMeans(4, random_state=0).fit(X)
    result = run(model, None, scoring="prediction")
    before = model.predict(X)
    assert_scores_as(result, lambda rows: np.mean(model.predict(rows) == before))
    assert "labels that change" in repr(result)


@pytest.mark.parametrize(
    ("model", "y", "scoring"),
    [
        (lambda rows: rows @ W[:, 0], TAGS[:, 0], "neg_log_loss"),
        (lambda rows: expit(rows @ W[:, 0]), np.array(["no", "yes"])[TAGS[:, 0]], "accuracy"),
        (chances, np.array(["a", "b", "c"])[LABELS], "accuracy"),
        (lambda rows: chances(rows).argmax(axis=1), None, "prediction"),
    ],
    ids=["logits", "which class is high", "order of columns", "whole numbers"],
)
def test_a_guess_is_told(model, y, scoring):
    assert "output_guessed" in kinds(run(model, y, scoring=scoring))


def test_what_is_certain_is_not_called_a_guess():
    named = lambda rows: pd.DataFrame(chances(rows), columns=["c", "a", "b"])  # noqa: E731
    result = run(named, np.array(["c", "a", "b"])[LABELS], scoring="neg_log_loss")
    assert_scores_as(result, lambda rows: -log_loss(LABELS, chances(rows)))
    assert "output_guessed" not in kinds(result) + kinds(run(chances, LABELS))


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("scoring", ["neg_log_loss", "accuracy", "f1", "roc_auc"])
def test_nan_on_shuffled_rows_belongs_to_no_class(scoring):
    rows = np.column_stack([X[:, 0], X[:, 0] + expit(X[:, 1]) * 2])
    with pytest.raises(ValueError, match="NaN"):
        run(lambda x: expit(np.log(x[:, 1] - x[:, 0])), X[:, 1] > 0, rows, scoring=scoring)


@pytest.mark.parametrize("scoring", [None, "accuracy", "neg_log_loss", "f1_macro", "roc_auc_ovr"])
def test_one_hot_y_equals_its_labels(scoring):
    result, plain = (run(chances, y, scoring=scoring) for y in (np.eye(3)[LABELS], LABELS))
    pd.testing.assert_frame_equal(result.to_frame(), plain.to_frame())


@pytest.mark.parametrize(
    ("scoring", "score"),
    [
        (None, lambda rows: np.mean(((rows @ W > 0) == TAGS).all(axis=1))),
        ("roc_auc", lambda rows: roc_auc_score(TAGS, rows @ W)),
        ("f1_macro", lambda rows: f1_score(TAGS, rows @ W > 0, average="macro")),
    ],
)
def test_multilabel_y(scoring, score):
    assert_scores_as(run(lambda rows: expit(rows @ W), TAGS, scoring=scoring), score)


@pytest.mark.parametrize("scoring", ["accuracy", "neg_log_loss", "roc_auc_ovo", "f1_macro"])
@pytest.mark.parametrize("named", [False, True])
def test_each_head_is_a_model_of_its_own(scoring, named):
    def heads(rows):  # as Keras gives them
        tables = {"kind": chances(rows), "other": chances(-rows[:, ::-1])}
        return tables if named else list(tables.values())

    y = {"kind": LABELS, "other": LABELS[::-1]}
    y = y if named else np.column_stack(list(y.values()))
    result = run(heads, y, scoring=scoring, target="kind" if named else 0)
    np.testing.assert_allclose(
        result.importances, run(chances, LABELS, scoring=scoring).importances
    )
    with pytest.raises(ValueError, match="target="):
        run(heads, y, scoring=scoring)


@pytest.mark.parametrize("scoring", ["accuracy", "neg_log_loss", "roc_auc", "f1", "prediction"])
@pytest.mark.parametrize(
    "model",
    [MultiOutputClassifier(LogisticRegression()), RandomForestClassifier(5, random_state=0)],
    ids=["wrapped", "forest"],
)
def test_target_picks_one_output_of_an_estimator(model, scoring):
    model.fit(X, TAGS)

    class Alone(BaseEstimator):
        classes_ = np.arange(2)

        def predict(self, rows):
            return model.predict(rows)[:, 1]

        def predict_proba(self, rows):
            return model.predict_proba(rows)[1]

    np.testing.assert_allclose(
        run(model, TAGS, scoring=scoring, target=1).importances,
        run(Alone(), TAGS[:, 1], scoring=scoring).importances,
    )


def test_outputs_of_rank_three():
    def forecast(rows):
        return (rows @ W)[:, :, None] * [1, 2]

    y = NOISY[:, :, None] * [1, 2]
    result = run(forecast, y, scoring="neg_mean_absolute_error")
    assert_scores_as(result, lambda rows: -np.abs(forecast(rows) - y).mean())
    result = run(forecast, y, scoring="neg_mean_absolute_error", target=(2, 1))
    assert_scores_as(result, lambda rows: -np.abs(forecast(rows) - y)[:, 2, 1].mean())


def test_labels_and_a_dict_for_each_row_as_onnx_gives():
    names = np.array(["setosa", "arctica", "virginica"])

    def session(rows):
        table = chances(rows)
        return [names[table.argmax(axis=1)], [dict(zip(names, row, strict=True)) for row in table]]

    result = run(session, names[LABELS], scoring="neg_log_loss")
    assert_scores_as(result, lambda rows: -log_loss(LABELS, chances(rows)))


@pytest.mark.parametrize(
    ("model", "scoring"),
    [
        (KMeans(3, random_state=0), None),
        (GaussianMixture(3, random_state=0), None),
        (
            IsolationForest(n_estimators=5, random_state=0),
            lambda m, X, y: m.score_samples(X).mean(),
        ),
    ],
)
def test_no_y_where_none_is_needed(model, scoring):
    assert_like_sklearn(model.fit(X), X, None, scoring=scoring)


def test_a_scorer_that_compares_with_y_asks_for_it():
    model = LogisticRegression().fit(X, LABELS)
    with pytest.raises(TypeError, match="y is missing"):
        run(model, None, scoring=lambda m, X, y: np.mean(m.predict(X) == y))


class Risk(BaseEstimator):
    """Stands in for scikit-survival's models."""

    def fit(self, X, y):
        self.slope_ = -np.linalg.lstsq(X, np.log(y["time"]), rcond=None)[0]
        return self

    def predict(self, X):
        return X @ self.slope_

    def score(self, X, y):
        risk, pairs = self.predict(X), (y["time"][:, None] < y["time"]) & y["event"][:, None]
        return (risk[:, None] > risk)[pairs].mean()


def test_a_survival_target():
    y = np.rec.fromarrays([TAGS[:, 1] > 0, np.exp(NOISY[:, 0])], names="event,time")
    assert_like_sklearn(Risk().fit(X, y), X, y)
    y["time"][3] = np.nan
    with pytest.raises(ValueError, match=r"y is missing .* in 1 of"):
        run(Risk().fit(X[4:], y[4:]), y)


def test_a_metric_is_not_known_by_its_name():
    rows, y = numbers()
    model = Ridge().fit(rows, y)

    def clipped(y, predicted):
        return mean_absolute_error(y, predicted.clip(-8, 8)) + (predicted > 5.5).mean()

    clipped.__name__ = clipped.__qualname__ = "mean_absolute_error"
    result = run(model, y, rows, scoring=permview.Metric(clipped, greater_is_better=False))
    assert_scores_as(result, lambda rows: -clipped(y, model.predict(rows)), rows)


@pytest.mark.parametrize(
    ("scoring", "said"),
    [
        ({"MAE": "neg_mean_absolute_error"}, ["MAE 0.", "Rise in MAE"]),
        ({"neg_fit": "r2"}, ["neg fit 0.", "Drop in neg fit"]),
    ],
)
def test_direction_comes_from_the_scorer_and_not_its_label(scoring, said):
    rows, y = numbers()
    text = repr(run(Ridge().fit(rows, y), y, rows, scoring=scoring))
    assert all(words in text for words in said), text
