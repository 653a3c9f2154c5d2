"""`select` and `PermutationSelector`, against scikit-learn and against known answers."""

import gc
import json
import pickle
import pickletools
import weakref
from pathlib import Path
from typing import ClassVar

import ipywidgets
import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMRegressor
from scipy import sparse, stats
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import make_scorer, median_absolute_error, r2_score
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks

import permview

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(240, 5)), columns=["n1", "weak", "n2", "strong", "n3"])
y = 2 * X.strong + X.weak + rng.normal(0, 0.5, len(X))
REAL = ["weak", "strong"]
FOLDS = KFold(3, shuffle=True, random_state=0)
COLOUR = pd.Categorical(rng.choice(["red", "green", "blue"], len(X)))
MIXED, y_mixed = X[["n1", "strong"]].assign(colour=COLOUR, town=COLOUR[::-1]), y + 3 * COLOUR.codes


@pytest.fixture(autouse=True)
def close_widgets():
    yield
    ipywidgets.Widget.close_all()


def select(model=None, X=X, y=y, **options):
    return permview.select(model or Ridge(), X, y, **{"cv": FOLDS} | options).result()


@pytest.fixture(scope="module")
def plain():
    return select()


class Spy(Ridge):
    """Keeps the rows of each fit, and fails below a number of columns."""

    fits: ClassVar[list] = []
    fewest = 0

    def fit(self, X, y):
        if X.shape[1] < Spy.fewest:
            raise RuntimeError("out of memory")
        Spy.fits.append(X)
        return super().fit(X, y)


@pytest.fixture
def spy():
    Spy.fits, Spy.fewest = [], 0
    return Spy()


def test_it_keeps_the_real_features_and_scores_as_scikit_learn_does(plain):
    frame = plain.to_frame().set_index("n_features")
    assert plain.features == REAL
    assert frame.dropped[5] == [] and frame.dropped[1] == ["weak"]
    for size, columns in {5: list(X), 2: REAL, 1: ["strong"]}.items():
        assert frame.features[size] == columns
        expected = r2_score(y, cross_val_predict(Ridge(), X[columns], y, cv=FOLDS))
        assert frame.score[size] == pytest.approx(expected)


def test_the_intervals_are_those_of_the_rows_losses():
    frame = select(scoring="neg_mean_squared_error").to_frame().set_index("n_features")
    one, two = (
        (y - cross_val_predict(Ridge(), X[c], y, cv=FOLDS)) ** 2 for c in (["strong"], REAL)
    )
    for rows, length in [
        (two, frame.high[2] - frame.low[2]),
        (one - two, frame.difference_high[1] - frame.difference_low[1]),
    ]:
        assert 1 < length / (2 * 1.96 * stats.sem(rows)) < 1.5
    assert frame.score[2] - frame.low[2] > frame.high[2] - frame.score[2]  # big errors are rare


def test_pure_noise_shows_no_skill():
    rng = np.random.default_rng(1)
    noise, labels = rng.normal(size=(200, 100)), rng.integers(2, size=200)
    found = select(LogisticRegression(), noise, labels, scoring="roc_auc", n_repeats=1)
    frame = found.to_frame()
    assert frame.score[frame.n_features <= 10].mean() < 0.57
    assert "no_skill" in [each.kind for each in found.findings]
    # The trap: the rows that chose ten columns are much impressed by them.
    columns = frame.features[frame.n_features <= 10].iloc[0]
    options = {"cv": FOLDS, "scoring": "roc_auc"}
    assert cross_val_score(LogisticRegression(), noise[:, columns], labels, **options).mean() > 0.63


def test_tolerance_marks_the_smallest_size_within_it(plain):
    gap = -plain.to_frame().difference.iloc[-1]
    assert select(tolerance=gap * 1.01).features == ["strong"]
    assert select(tolerance=gap * 0.99).features == REAL


def test_a_rare_class_keeps_its_real_features():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(2000, 6))
    labels = rows[:, :3].sum(axis=1) + 1.5 * rng.logistic(size=2000) > 6
    for weights in (None, "balanced"):
        found = select(LogisticRegression(class_weight=weights), rows, labels)
        assert {0, 1, 2} <= set(found.features) and not found.findings


@pytest.mark.parametrize("seed", range(3))
def test_few_rows_are_no_reason_to_drop_real_features(seed):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(100, 8))
    assert len(select(X=rows, y=rows.sum(axis=1) + rng.normal(0, 2, 100), cv=5).features) == 8


def test_it_fits_less_often_than_rfecv(spy):
    wide = pd.DataFrame(np.c_[X, np.random.default_rng(1).normal(size=(len(X), 25))])
    found, ours = select(spy, wide), len(Spy.fits)
    assert found.features == [1, 3]
    assert found.to_frame().n_features.tolist()[:3] == [30, 13, 11]
    RFECV(spy, cv=FOLDS).fit(wide, y)
    assert ours < 0.6 * (len(Spy.fits) - ours)


def test_a_leaking_column_is_not_recommended_in_silence():
    with pytest.warns(UserWarning, match="copy.* predicts the target alone"):
        selector = permview.PermutationSelector(Ridge(), cv=2).fit(X.assign(copy=y + X.n1 / 50), y)
    assert selector.result_.findings[0].features == ("copy",)


def test_keep_and_groups():
    found = select(groups={"pair": ["n1", "strong"]}, keep=["n3"])
    assert found.features == ["n1", "weak", "strong", "n3"]
    assert found.to_frame().n_features.tolist() == [4, 3, 2, 1]
    assert found.to_frame().dropped.iloc[-1] == ["pair"]


@pytest.mark.parametrize(
    "form", [np.array, pl.DataFrame, sparse.csr_array, lambda X: X.values.tolist()]
)
def test_every_container_gives_the_same(plain, form):
    found = select(X=form(X), y=y.tolist())
    assert found.features == (REAL if form is pl.DataFrame else [1, 3])
    assert found.to_frame().score.tolist() == pytest.approx(plain.to_frame().score.tolist(), 1e-3)


def test_columns_named_by_numbers_are_not_taken_for_positions():
    assert select(X=X.set_axis([4, 3, 2, 1, 0], axis=1), keep=[0]).features == [3, 1, 0]


def test_native_categories():
    found = select(LGBMRegressor(n_estimators=20, verbose=-1), MIXED, y_mixed)
    assert (found.features, found.findings) == (["strong", "colour"], [])


def test_a_pipeline_that_names_columns_scores_as_one_without_them():
    def encoding(*columns):
        step = make_column_transformer((OneHotEncoder(), columns), remainder="passthrough")
        return make_pipeline(step, Ridge())

    found = select(encoding("colour", "town"), MIXED, y_mixed)
    assert found.features == ["strong", "colour"]
    assert found.findings == []
    said = cross_val_predict(encoding("colour"), MIXED[found.features], y_mixed, cv=FOLDS)
    assert found.to_frame().query("chosen").score.item() == pytest.approx(r2_score(y_mixed, said))


@pytest.mark.parametrize(
    ("step", "kinds"),
    [(PCA(5), []), (FunctionTransformer(lambda X: X.iloc[:, 1:4]), ["held_constant"])],
)
def test_a_step_that_counts_on_the_columns(step, kinds):
    found = select(make_pipeline(step, Ridge()))
    assert (found.features, [each.kind for each in found.findings]) == (REAL, kinds)


def test_another_measured_size_can_be_chosen(plain):
    assert (plain.at(1).features, plain.features) == (["strong"], REAL)
    assert plain.at(np.int64(4)).to_frame().query("chosen").n_features.item() == 4
    assert pickle.loads(pickle.dumps(plain.at(5))).features == list(X)
    with pytest.raises(ValueError, match=r"Choose from \[5, 4, 3, 2, 1\]"):
        plain.at(6)


def test_a_size_that_is_asked_for_is_measured():
    wide = np.c_[X, np.random.default_rng(1).normal(size=(len(X), 15))]
    found = select(X=wide, n_features_to_select=18)
    assert len(found.features) == 18 and {1, 3} <= set(found.features)
    selector = permview.PermutationSelector(Ridge(), cv=2, n_features_to_select=0.2).fit(X, y)
    assert selector.get_feature_names_out().tolist() == ["strong"]


def test_clusters_are_never_split_and_count_once(spy, plain):
    rows = np.repeat(np.arange(len(X)), 4)
    found = select(spy, X.iloc[rows], y.iloc[rows], clusters=rows, cv=2)
    assert all(set(fit.index.value_counts()) == {4} for fit in Spy.fits)
    ours, alone = ((each.high - each.low)[0] for each in (found.to_frame(), plain.to_frame()))
    assert ours == pytest.approx(alone, rel=0.25)


def test_ordered_rows_are_always_fitted_on_the_past(spy):
    assert select(spy, cv=TimeSeriesSplit(3)).features == REAL
    assert all(fit.index.tolist() == list(range(len(fit))) for fit in Spy.fits)


@pytest.mark.parametrize("needs_model", [False, True])
def test_any_scorer(needs_model):
    median, some = make_scorer(median_absolute_error, greater_is_better=False), X.iloc[:, 1:4]
    found = select(X=some, scoring=(lambda m, X, y: m.score(X, y)) if needs_model else median)
    first = found.to_frame().iloc[0]
    expected = -median_absolute_error(y, cross_val_predict(Ridge(), some, y, cv=FOLDS))
    if needs_model:
        expected = cross_val_score(Ridge(), some, y, cv=FOLDS).mean()
    assert first.low < first.score == pytest.approx(expected)
    assert set(REAL) <= set(found.features)


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_workers_change_nothing(plain, backend):
    with joblib.parallel_config(backend=backend):
        pd.testing.assert_frame_equal(select(n_jobs=2).to_frame(), plain.to_frame())


def test_pauses_change_nothing(plain):
    widget = permview.select(Ridge(), X, y, cv=FOLDS, max_seconds=1e-9)
    assert widget.result().status == "partial"
    assert widget.result().features == list(X)
    calls = iter(range(1000))
    widget._run.subscribe(lambda: next(calls) % 5 == 4 and widget.pause())
    while widget.result().status != "done":
        widget.resume()
    pd.testing.assert_frame_equal(widget.result().to_frame(), plain.to_frame())


def test_a_failed_fit_keeps_the_sizes_before_it(spy, plain):
    Spy.fewest = 3
    with pytest.warns(UserWarning, match="out of memory.*with 2 of 5 features"):
        widget = permview.select(spy, X, y, cv=FOLDS)
    with pytest.raises(RuntimeError, match="out of memory"):
        widget.result()
    assert widget.snapshot.status == "failed"
    assert widget.snapshot.to_frame().score.tolist() == plain.to_frame().score[:3].tolist()
    Spy.fewest = 0
    widget.resume()
    assert widget.result().features == REAL


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"y": None}, "y is missing"),
        ({"y": y[:5]}, "240 rows but y has 5"),
        ({"model": Ridge}, "Pass an instance"),
        ({"tolerance": -1}, "tolerance must be"),
        ({"tolerance": np.nan}, "tolerance must be"),
        ({"keep": ["strung"]}, "keep: X has no column 'strung'. Did you mean 'strong'"),
        ({"n_features_to_select": 6}, "from 1 to 5"),
        ({"n_features_to_select": 1, "keep": REAL}, "from 2 to 5, since keep names 2"),
        ({"n_features_to_select": 2, "tolerance": 0.1}, "not both"),
        ({"cv": 1}, "cv must be from 2"),
        ({"cv": None}, "needs held-out rows"),
        ({"scoring": "r3"}, "no scorer 'r3'"),
        ({"scoring": ["r2", "explained_variance"]}, "one metric"),
        ({"scoring": "prediction"}, "compares with y"),
        ({"features": ["weak"]}, "keep="),
        ({"kind": "ratio"}, "takes no kind"),
        ({"tolerence": 1}, "no option 'tolerence'. Did you mean 'tolerance'"),
        ({"groups": {"a": ["n1", "n2"], "b": ["n2"]}}, "do not overlap"),
        ({"shuffle": permview.Conditional()}, "dropped together"),
    ],
)
def test_bad_input_is_refused_before_any_fit(spy, options, words):
    with pytest.raises((TypeError, ValueError), match=words):
        select(**{"model": spy} | options)
    assert not Spy.fits


def test_a_selection_pickles_without_private_names_and_old_ones_open(plain):
    written = pickle.dumps(plain)
    words = {word for _, word, _ in pickletools.genops(written) if isinstance(word, str)}
    modules = {word for word in words if " " not in word}
    assert {word for word in modules if word.startswith(("permview", "numpy"))} == {"permview"}
    assert repr(pickle.loads(written)) == repr(plain)
    stored = pickle.loads(
        (Path(__file__).parents[1] / "stored" / "selection-1.pickle").read_bytes()
    )
    assert stored.features == REAL
    by_fold = cross_val_score(Ridge(), X[REAL], y, cv=FOLDS)  # as that release scored
    assert stored.prune(make_pipeline(PCA(5), Ridge()))[0].n_components == 2
    assert stored.to_frame().score[3] == pytest.approx(by_fold.mean())


def test_a_closed_widget_lets_go_of_the_data():
    widget = permview.select(Ridge(), X, y, cv=2)
    table = weakref.ref(widget._run.job._state.candidates.folds.rows.table)
    widget.close()
    gc.collect()
    assert table() is None and widget.result().features == REAL


def test_names_stay_text():
    name = "</script><b>$x$"
    found = select(X=X[REAL].set_axis([name, "b"], axis=1), scoring={name: "r2"})
    for page in (found._repr_html_(), found.to_html(), json.dumps(found.chart().to_dict())):
        assert "</script><b>" not in page
    assert name in repr(found)


def test_the_selector_hands_a_frame_on_to_the_next_step():
    model = LGBMRegressor(n_estimators=20, verbose=-1)
    pipeline = make_pipeline(permview.PermutationSelector(model, cv=2), model).fit(MIXED, y_mixed)
    assert pipeline[0].get_feature_names_out().tolist() == ["strong", "colour"]
    pd.testing.assert_frame_equal(pipeline[0].transform(MIXED), MIXED[["strong", "colour"]])
    assert pipeline.score(MIXED, y_mixed) > 0.7


def test_the_selector_agrees_with_select(plain):
    selector = permview.PermutationSelector(Ridge(), cv=FOLDS).fit(X, y)
    pd.testing.assert_frame_equal(selector.result_.to_frame(), plain.to_frame())


@parametrize_with_checks(
    [permview.PermutationSelector(Ridge(), cv=2, n_repeats=1)],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": "repeated rows get other donors"
        for kind in ("dense", "sparse")
    },
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)
