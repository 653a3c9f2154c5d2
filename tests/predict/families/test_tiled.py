"""The paths for kernel machines, k-NN, MLPs and CatBoost."""

import pickle

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier, CatBoostRegressor
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.kernel_ridge import KernelRidge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR, NuSVC, NuSVR
from threadpoolctl import threadpool_limits

import permview
from permview._base.cancel import Abandoned, stopping_when
from permview._predict.base import Request
from permview._predict.families import tiled
from permview._predict.families.tiled import evaluator as tiled_evaluator
from permview._predict.jit.vectors import exp
from permview._predict.rounding import close_in_rank
from tests.predict.kit import (
    assert_like_model,
    awkward,
    mixed,
    pick,
    requests_for,
    seeded,
    seeds,
    shuffled_copies,
)

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore:.*probability.*:FutureWarning"
)

MLP = {"max_iter": 15, "learning_rate_init": 0.02, "random_state": 0}
CAT = {"iterations": 25, "verbose": 0, "allow_writing_files": False, "thread_count": 1}
TREES = "symmetric trees"
LETTERS = np.array(list("abcd"))
containers = st.sampled_from([np.asarray, pd.DataFrame, sparse.csr_matrix])

REGRESSORS = [
    ("rbf", SVR()),
    ("rbf", NuSVR(gamma=3.0)),
    ("rbf", KernelRidge(kernel="rbf")),
    ("neighbours", KNeighborsRegressor()),
    ("neighbours", KNeighborsRegressor(3, weights="distance", p=1)),
    ("mlp", MLPRegressor(**MLP)),
    ("mlp", MLPRegressor(hidden_layer_sizes=(7, 5, 3), activation="tanh", **MLP)),
    ("mlp", MLPRegressor(hidden_layer_sizes=(), **MLP)),
    (TREES, CatBoostRegressor(**CAT)),
    (TREES, CatBoostRegressor(loss_function="Poisson", depth=3, **CAT)),
]
CLASSIFIERS = [
    ("rbf", SVC()),
    ("rbf", SVC(probability=True, break_ties=True, random_state=0)),
    ("rbf", NuSVC(nu=0.3, gamma=2.0, decision_function_shape="ovo")),
    ("neighbours", KNeighborsClassifier(4)),
    ("neighbours", KNeighborsClassifier(weights="distance")),
    ("mlp", MLPClassifier(**MLP)),
    ("mlp", MLPClassifier((9, 4), activation="logistic", **MLP)),
    (TREES, CatBoostClassifier(**CAT)),
]
ONE_OF_EACH = [CLASSIFIERS[at] for at in (1, 4, 5, 7)]


@pytest.fixture(autouse=True, scope="module")
def compile_small_tiles():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tiled, "MIN_NANOSECONDS", 0)
        yield


@pytest.fixture(autouse=True, scope="module")
def regressors_have_no_classes():
    """CatBoost gives its regressors an empty `classes_`, and the kit would expect labels."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(CatBoostRegressor, "classes_", property())
        yield


def label(value):
    return "" if isinstance(value, str) else type(value).__name__


@pytest.mark.parametrize(("name", "model"), REGRESSORS, ids=label)
@seeded(3)
@given(seed=seeds, container=containers)
def test_regressors_equal_the_model(name, model, seed, container):
    X, y, X_test, _ = awkward(seed)
    assert_like_model(clone(model).fit(container(X), y), container(X_test), seed, name)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(("name", "model"), CLASSIFIERS, ids=label)
@seeded(2)
@given(seed=seeds)
def test_classifiers_equal_the_model(name, model, classes, seed):
    X, y, X_test, _ = awkward(seed, classes)
    # BLAS rounds a row by its place in the table, so an MLP has no one order of ties.
    assert_like_model(clone(model).fit(X, LETTERS[y]), X_test, seed, name, same_ranks=name != "mlp")


@pytest.mark.parametrize(
    ("name", "model"),
    [*REGRESSORS[2:4], REGRESSORS[5], (TREES, CatBoostRegressor(loss_function="MultiRMSE", **CAT))],
    ids=label,
)
def test_several_targets(name, model):
    X, y, X_test, _ = awkward(0)
    assert_like_model(clone(model).fit(X, np.c_[y, -y * X[:, 0]]), X_test, 0, name)


@pytest.mark.parametrize(
    ("name", "model"), [CLASSIFIERS[at] for at in (0, 3, 5, 7)] + REGRESSORS[2:4], ids=label
)
def test_single_precision(name, model):
    X, y, X_test, _ = awkward(1, classes=2)
    model = clone(model).fit(np.float32(X), np.float32(y))
    assert_like_model(model, np.float32(X_test), 1, name, same_ranks=name != "mlp")


def test_rbf_on_columns_of_very_different_sizes():
    X, y, X_test, _ = awkward(0)
    for table in (X, X_test):
        table[:, 2] *= 1e6
    assert_like_model(SVR(gamma=0.5).fit(X, y), X_test, 0, "rbf")


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("algorithm", ["kd_tree", "brute"])
@seeded(4)
@given(seed=seeds, k=st.sampled_from([1, 4, 25]), p=st.sampled_from([1, 2]), grid=st.booleans())
def test_neighbours_among_many_rows_with_tied_distances(weights, algorithm, seed, k, p, grid):
    rng = np.random.default_rng(seed)
    X = rng.integers(4, size=(930, 4)) * [1, 1, 0.5, 3]
    X[:, 0] = X[:, 0] if grid else rng.standard_t(2, len(X))
    y = (X[:, 0] + X[:, 1] + rng.integers(2, size=len(X))).astype(int) % 3
    options = {"weights": weights, "algorithm": algorithm, "p": p}
    model = KNeighborsClassifier(k, **options).fit(X[30:], y[30:])
    for methods in (["predict"], ["predict_proba"]):
        assert_like_model(model, X[:30], seed, "neighbours", methods)
    assert_like_model(
        KNeighborsRegressor(k, **options).fit(X[30:], y[30:]), X[:30], seed, "neighbours"
    )


@pytest.mark.parametrize("max_samples", [1.0, 0.2])
def test_neighbours_break_ties_as_the_model_does_on_several_threads(max_samples, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    rng = np.random.default_rng(0)
    X, y = rng.integers(6, size=(1700, 3)).astype(float), rng.normal(size=1700)
    model = KNeighborsRegressor(algorithm="brute").fit(X[:800], y[:800])
    options = {"n_repeats": 2, "random_state": 0, "max_samples": max_samples}
    with threadpool_limits(2, "openmp"):
        fast = permview.importance(model, X[800:], y[800:], **options)
        slow = permview.importance(model, X[800:], y[800:], engine="plain", **options)
    assert fast.engine.startswith("neighbours")
    np.testing.assert_allclose(fast.importances, slow.importances, atol=1e-12)


@pytest.mark.parametrize("nan_mode", ["Min", "Max"])
def test_catboost_with_missing_values_a_threshold_and_a_scale(nan_mode):
    X, y, X_test, _ = awkward(2, classes=2, missing=True)
    model = CatBoostClassifier(nan_mode=nan_mode, **CAT).fit(X, y)
    model.set_probability_threshold(0.4)
    model.set_scale_and_bias(1.5, 0.25)
    borders = model.get_borders()[3]
    X_test[1:5, 3] = np.inf, -np.inf, borders[0], borders[-1]
    assert_like_model(model, X_test, 2, TREES)


@seeded(3)
@given(seed=seeds)
def test_catboost_with_categories(seed):
    X, y, X_test, _ = mixed(seed)
    model = CatBoostClassifier(cat_features=["city", "kind"], max_ctr_complexity=3, **CAT)
    assert_like_model(model.fit(X, y), X_test, seed, TREES)


def test_catboost_leaves_no_files(tmp_path, monkeypatch):
    X, y, X_test, _ = awkward(0)
    model = CatBoostRegressor(**CAT).fit(X, y)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(CatBoostRegressor, "save_model", None)
    assert pick(model, X_test).evaluator.name == TREES
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (SVC(kernel="poly"), "the RBF kernel"),
        (KNeighborsClassifier(metric="cosine"), "only Euclidean and Manhattan"),
        (KNeighborsClassifier(p=3), "only Euclidean and Manhattan"),
        (KNeighborsClassifier(weights=np.exp), "a function of its own"),
        (CatBoostClassifier(grow_policy="Depthwise", **CAT), "not symmetric"),
        (CatBoostClassifier(loss_function="MultiClassOneVsAll", **CAT), "a link of its own"),
    ],
    ids=label,
)
def test_other_settings_fall_back_with_a_reason(model, reason):
    X, y, X_test, _ = awkward(0, classes=3)
    choice = pick(clone(model).fit(X, y), X_test)
    assert choice.evaluator.name == "batched"
    assert reason in choice.reason


def test_catboost_columns_in_another_order_fall_back():
    X, y, X_test, _ = awkward(0)
    model = CatBoostRegressor(**CAT).fit(pd.DataFrame(X).add_prefix("x"), y)
    assert "in that order" in pick(model, pd.DataFrame(X_test).add_prefix("x").iloc[:, ::-1]).reason


@pytest.mark.parametrize(("name", "model"), ONE_OF_EACH, ids=label)
def test_small_jobs_are_left_to_the_model(name, model, monkeypatch):
    monkeypatch.setattr(tiled, "MIN_NANOSECONDS", 50_000_000)
    X, y, X_test, _ = awkward(0, classes=2)
    assert "too small" in pick(clone(model).fit(X, y), X_test).reason


@pytest.mark.parametrize(("name", "model"), ONE_OF_EACH, ids=label)
def test_threads_tiles_and_company_never_show(name, model, monkeypatch):
    X, y, X_test, _ = awkward(3, classes=3)
    X_test[40:, 1:] = X_test[:40, 1:]
    model, requests = clone(model).fit(X, y), requests_for(0, *X_test.shape)
    together = list(pick(model, X_test).evaluator.predict(requests))
    monkeypatch.setattr(tiled_evaluator, "TILE_BYTES", 400)
    evaluator = pick(model, X_test, n_threads=2).evaluator
    for request, whole in zip(requests, together, strict=True):
        rows = None if request.rows is None else request.rows[-1:]
        [alone] = evaluator.predict([Request(request.columns, request.donors[-1:], rows)])
        for method, values in alone.items():
            np.testing.assert_array_equal(values, whole[method][-1:])
    with stopping_when(lambda: True), pytest.raises(Abandoned):
        next(evaluator.predict(requests))


def test_an_unused_column_keeps_the_baseline_bit_for_bit():
    X, y, X_test, _ = awkward(0, classes=2)
    for sizes in [(20,), (20, 7)]:
        model = MLPClassifier(sizes, **MLP).fit(X, y)
        model.coefs_[0][4] = 1e-200
        evaluator = pick(model, X_test).evaluator
        [answers] = evaluator.predict([Request((4,), np.arange(80)[None, ::-1])])
        np.testing.assert_array_equal(answers["predict_proba"][0], model.predict_proba(X_test))


@pytest.mark.parametrize(
    "options",
    [
        {"scoring": ["accuracy", "roc_auc", "neg_log_loss"], "groups": {"two": ["size", "city"]}},
        {"scoring": "neg_log_loss", "max_samples": 0.5},
        {"scoring": "neg_brier_score", "n_repeats": "exact"},
        {"scoring": "neg_log_loss", "method": permview.Shapley()},
    ],
    ids=["groups", "sampled", "exact", "shapley"],
)
@pytest.mark.parametrize(("name", "model"), ONE_OF_EACH, ids=label)
def test_whole_runs_equal_the_batched_path(name, model, options):
    X, y, X_test, y_test = mixed(0, n=120)
    numeric = make_pipeline(SimpleImputer(), StandardScaler())
    encode = make_column_transformer((OneHotEncoder(), ["city", "kind"]), remainder=numeric)
    model = make_pipeline(encode, clone(model)).fit(X, y)
    options = {"n_repeats": 3, "random_state": 0} | options
    fast = permview.importance(model, X_test, y_test, **options)
    slow = permview.importance(model, X_test, y_test, engine="batched", **options)
    assert fast.engine.startswith("batched" if name == "mlp" and "method" in options else name)
    pd.testing.assert_frame_equal(fast.to_frame(), slow.to_frame(), rtol=1e-8, atol=1e-11)


@pytest.mark.parametrize(("name", "model"), ONE_OF_EACH, ids=label)
def test_rounding_bounds_the_gap_to_the_model(name, model):
    X, y, X_test, _ = awkward(4, classes=3)
    model, request = clone(model).fit(X, y), Request((0,), np.arange(80)[None, ::-1])
    evaluator = pickle.loads(pickle.dumps(pick(model, X_test).evaluator))
    [answers] = evaluator.predict([request])
    assert evaluator.rounding("predict", answers.pop("predict")) is None
    for method, ours in answers.items():
        theirs = getattr(model, method)(shuffled_copies(X_test, request))
        assert (np.abs(ours - theirs) <= evaluator.rounding(method, ours)).all()


def test_only_different_rows_of_one_repeat_are_close_in_rank():
    scores = np.array([0.1, 0.1, 0.5, 0.5 + 1e-14, 0.9, 0.1])
    exact = np.arange(6) < 2
    places = np.array([[0, 1, 4, 4], [2, 3, 3, 4], [2, 4, 0, 5]])
    flagged = close_in_rank(scores[places], 1e-13 * ~exact[places], places)
    np.testing.assert_array_equal(flagged, [[0, 0, 0, 0], [1, 1, 1, 0], [0, 0, 0, 1]])


def test_exp_is_good_to_rounding():
    x = np.linspace(-300, 300, 2001)
    np.testing.assert_allclose([exp(each) for each in x], np.exp(x), rtol=5e-16)
