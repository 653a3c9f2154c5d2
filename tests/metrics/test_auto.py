"""``scoring="auto"``: D² Brier where a classifier gives probabilities."""

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import accuracy_score
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, KFold, cross_val_predict
from sklearn.pipeline import make_pipeline

import permview
from permview._importance.api import _job
from permview._inputs import read_inputs
from permview._inputs.options import Options
from permview._run.waiting import finish

BRIER = "d2_brier_score"


def fitted(n_classes=2, model=None):
    X, y = make_classification(
        120, 4, n_informative=3, n_redundant=0, n_classes=n_classes, random_state=0
    )
    return (LogisticRegression() if model is None else model).fit(X, y), X, y


def d2(chances, y, weights=None):
    truth = np.eye(chances.shape[1])[y]
    guess = np.average(truth, axis=0, weights=weights)
    loss, of_guess = (((truth - each) ** 2).sum(axis=1) for each in (chances, guess))
    return 1 - np.average(loss, weights=weights) / np.average(of_guess, weights=weights)


def scorer(model, X, y, sample_weight=None):
    return d2(model.predict_proba(X), y, sample_weight)


def record(*arguments, **options):
    return permview.importance(*arguments, n_repeats=2, **options)._record


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "options", [{}, {"sample_weight": np.arange(120.0) % 7}, {"max_samples": 50}], ids=str
)
def test_equals_scikit_learns_shuffles(n_classes, options):
    model, X, y = fitted(n_classes)
    options = options | {"n_repeats": 3, "random_state": 0}
    ours = permview.importance(model, X, y, **options)
    if "max_samples" in options:
        theirs = permview.importance(model, X, y, scoring=scorer, **options)
    else:
        theirs = permutation_importance(model, X, y, scoring=scorer, **options)
    np.testing.assert_allclose(ours.importances, theirs.importances, atol=1e-12)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_equals_scikit_learns_function(n_classes):
    from sklearn import metrics

    if not hasattr(metrics, BRIER):
        pytest.skip("this scikit-learn has no D² Brier score")
    (model, X, y), weights = fitted(n_classes), np.arange(120.0)
    theirs = metrics.d2_brier_score(y, model.predict_proba(X), sample_weight=weights)
    assert record(model, X, y, sample_weight=weights).first.baseline == pytest.approx(theirs)


def test_exact_mode_and_rows_are_the_mean_over_all_donors():
    model, X, y = fitted(3)
    shifts = [np.c_[np.roll(X[:, 0], by), X[:, 1:]] for by in range(len(X))]
    wanted = scorer(model, X, y) - np.mean([scorer(model, each, y) for each in shifts])
    result = permview.importance(model, X, y, n_repeats="exact", per_row=True)
    assert result.importances_mean[0] == pytest.approx(wanted)
    assert np.asarray(result.per_row)[:, 0].mean() == pytest.approx(wanted)


def test_a_target_and_a_segment_are_scored_by_themselves():
    model, X, y = fitted(3)
    chance, left = model.predict_proba(X)[:, 2], X[:, 0] < 0
    wanted = d2(np.c_[1 - chance, chance], (y == 2) * 1)
    assert record(model, X, y, target=2).first.baseline == pytest.approx(wanted)
    segment = permview.importance(model, X, y, n_repeats=2, by=left).segments[True]
    assert segment.baseline == pytest.approx(scorer(model, X[left], y[left]))


def test_samples_of_one_class_have_a_value():
    model, X, y = fitted()
    rows = np.r_[np.flatnonzero(y == 0), np.flatnonzero(y == 1)[:2]]
    result = permview.importance(model, X[rows], y[rows], max_samples=5, n_repeats=20)
    assert np.isfinite(result.importances).all()


def test_cross_validation_gives_both_scores_out_of_fold():
    (model, X, y), cv = fitted(3), KFold(3)
    chances = cross_val_predict(model, X, y, cv=cv, method="predict_proba")
    found = record(model, X, y, cv=cv)
    assert found.first.baseline == pytest.approx(d2(chances, y))
    assert found.own_score == ("accuracy", pytest.approx(accuracy_score(y, chances.argmax(1))))


class Doubled(LogisticRegression):
    def score(self, X, y):
        return 2 * super().score(X, y)


@pytest.mark.parametrize(("kind", "name"), [(LogisticRegression, "accuracy"), (Doubled, "score")])
def test_the_models_own_score_is_kept_and_can_be_chosen(kind, name):
    model, X, y = fitted(model=kind())
    assert record(model, X, y).own_score == (name, pytest.approx(model.score(X, y)))
    assert record(model, X, y, scoring=None).own_score is None
    inputs = read_inputs(model, X, y, Options(), live=False)
    [own] = inputs.with_options(scoring=None).scoring.metrics
    assert (own.name, own.baseline) == (name, pytest.approx(model.score(X, y)))
    assert inputs.scoring.metrics[0].name == BRIER


def test_what_auto_means():
    model, X, y = fitted()
    plain, told = (GridSearchCV(model, {"C": [1]}, scoring=each, cv=2) for each in (None, "f1"))
    cases = [
        (model, y, BRIER),
        (model.predict_proba, y, BRIER),
        (lambda X: model.predict_proba(X)[:, 1], y, BRIER),
        (plain.fit(X, y), y, BRIER),
        (told.fit(X, y), y, "f1"),
        (make_pipeline(told), y, "f1"),
        (RidgeClassifier().fit(X, y), y, "accuracy"),
        (model.predict, y, "accuracy"),
        (lambda X: model.predict(X), y, "accuracy"),
        (lambda X: model.decision_function(X), y, "accuracy"),
        (model, y * 0, "accuracy"),
        (model, np.r_[2, y[1:]], "accuracy"),
    ]
    assert [record(each, X, y).first.metric for each, y, _ in cases] == [c[2] for c in cases]


def test_the_estimator_keeps_the_models_score():
    model, X, y = fitted()
    assert permview.PermutationImportance(model).fit(X, y).scores_[0] == model.score(X, y)


def test_segments_that_a_metric_cannot_score_are_left_out_in_one_finding():
    model, X, y = fitted()
    by = np.where(X[:, 0] < 0, "mixed", np.where(y, "all", "none"))
    result = permview.importance(model, X, y, n_repeats=2, by=by, scoring="roc_auc")
    [message] = [each.message for each in result.findings if each.kind == "segment_left_out"]
    assert list(result.segments) == ["mixed"]
    assert "'all'" in message and "'none'" in message


def test_the_own_score_of_all_rows_is_not_said_of_a_segment_or_a_fold():
    model, X, y = fitted()
    result = permview.importance(model, X, y, n_repeats=2, by=X[:, 0] < 0, cv=3)
    assert str(result).count("(accuracy") == 1
    assert not any("(accuracy" in str(each) for each in (*result.folds, *result.segments.values()))


@pytest.mark.parametrize("cv", [None, 3])
def test_a_variant_of_a_job_equals_a_new_run(cv):
    model, X, y = fitted()
    finish(job := _job(model, X, y, {"cv": cv, "n_repeats": 2}, live=False))
    own, wanted = finish(job.variant(scoring=None)), record(model, X, y, cv=cv, scoring=None)
    assert own.metrics == ["accuracy"]
    np.testing.assert_array_equal(own.first.importances, wanted.first.importances)


@pytest.mark.parametrize(
    "model",
    [
        RandomForestClassifier(2, random_state=0),  # its votes often tie
        FixedThresholdClassifier(LogisticRegression(), threshold=0.9),
    ],
    ids=["ties", "threshold"],
)
def test_the_own_score_follows_the_models_labels(model):
    model, X, y = fitted(model=model)
    assert record(model, X, y).own_score == ("accuracy", pytest.approx(model.score(X, y)))
