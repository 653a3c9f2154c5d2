"""Every evaluator, on tables with huge, tiny, infinite, missing, tied and rare values."""

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.stats import rankdata
from sklearn import ensemble, linear_model
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.inspection import permutation_importance
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import make_scorer
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, Normalizer, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

import permview
from permview._adapters.data import as_table
from permview._predict.base import Request
from permview._predict.families import tiled, trees
from permview._predict.families.neighbours.search import _shortlist
from permview._predict.hard_rows import hard_requests
from tests.predict.kit import pick, shuffled_copies

# The models themselves overflow on these tables.
pytestmark = pytest.mark.filterwarnings(
    "ignore::RuntimeWarning", "ignore::sklearn.exceptions.ConvergenceWarning"
)

N_ROWS = 96
"""A multiple of 16, since BLAS rounds the last rows of other tables in another way."""
FEW = {"n_estimators": 5, "random_state": 0}
MLP = {"max_iter": 15, "learning_rate_init": 0.02, "random_state": 0}
CAT = {"iterations": 8, "verbose": 0, "allow_writing_files": False, "thread_count": 1}
LIGHT = FEW | {"min_child_samples": 3, "verbose": -1, "n_jobs": 1}
FOREST = ensemble.RandomForestRegressor(**FEW)
BRANCHES = make_column_transformer(
    (Normalizer(), [0, 1]), (KNNImputer(), [1, 2]), remainder="passthrough"
)


def with_sum(X):
    return np.c_[X, X[:, 0] + X[:, 1]]


MODELS = [
    ("linear", linear_model.Ridge()),
    ("linear", linear_model.PoissonRegressor(alpha=0.01)),
    ("linear", linear_model.LogisticRegression()),
    ("linear", make_pipeline(SimpleImputer(), PCA(4), linear_model.LogisticRegression())),
    ("trees", FOREST),
    ("trees", ensemble.ExtraTreesClassifier(**FEW, max_depth=4)),
    ("trees", ensemble.AdaBoostRegressor(**FEW)),
    ("trees", ensemble.HistGradientBoostingRegressor(max_iter=8, min_samples_leaf=3)),
    ("trees", LGBMClassifier(**LIGHT)),
    ("trees", XGBClassifier(**FEW, n_jobs=1)),
    ("trees after the real steps", make_pipeline(FunctionTransformer(with_sum), FOREST)),
    ("symmetric trees", CatBoostClassifier(**CAT)),
    ("symmetric trees", CatBoostRegressor(**CAT)),
    ("mlp", MLPClassifier((16,), **MLP)),
    ("mlp", make_pipeline(StandardScaler(), MLPRegressor(hidden_layer_sizes=(8, 4), **MLP))),
    ("rbf", SVC()),
    ("rbf", SVR()),
    ("rbf", KernelRidge(kernel="rbf")),
    ("neighbours", KNeighborsClassifier()),
    ("neighbours", KNeighborsRegressor(weights="distance", p=1)),
    ("combined", CalibratedClassifierCV(LGBMClassifier(**LIGHT), cv=2, method="isotonic")),
    ("combined", ensemble.VotingRegressor([("forest", FOREST), ("ridge", linear_model.Ridge())])),
    ("combined", TransformedTargetRegressor(FOREST, func=np.log, inverse_func=np.exp)),
    ("linear", GaussianNB()),
    ("linear", make_pipeline(SimpleImputer(), MinMaxScaler(), MultinomialNB())),
    ("linear", SVC(kernel="linear")),
    ("linear", SVR(kernel="linear")),
    (
        "rbf",
        GaussianProcessRegressor(
            2 * RBF([1, 2, 3, 4]) + 1 + WhiteKernel(), optimizer=None, normalize_y=True
        ),
    ),
    ("trees after the real steps", make_pipeline(PCA(3), FOREST)),
    ("trees after the changed", make_pipeline(KNNImputer(), LGBMClassifier(**LIGHT))),
    ("trees after the changed", make_pipeline(BRANCHES, FOREST)),
    ("linear after the changed", make_pipeline(BRANCHES, linear_model.Ridge())),
    ("batched", DecisionTreeClassifier(max_depth=3, random_state=0)),
    ("batched", QuadraticDiscriminantAnalysis(reg_param=0.1)),
    ("batched", linear_model.RANSACRegressor(random_state=0)),
]
ODD_VALUES = {
    "large": [1e9, -1e13],
    "huge": [np.finfo(np.float32).max, -1e30],
    "largest": [np.finfo(float).max, -1e200],
    "tiny": [5e-324, -1e-200, 1e-40, -0.0],
    "infinite": [np.inf, -np.inf],
    "missing": [np.nan],
    "rare": [17.0],
    "tied": [0.0],
}
each_model = pytest.mark.parametrize(
    ("name", "model"), MODELS, ids=[f"{name}-{type(model).__name__}" for name, model in MODELS]
)


@pytest.fixture(autouse=True)
def compile_small_tiles(monkeypatch):
    monkeypatch.setattr(trees, "MIN_WALKS", 4_000)  # which leaves one tree to the model
    monkeypatch.setattr(tiled, "MIN_NANOSECONDS", 0)


def table(rng, classifies):
    X = rng.normal(size=(N_ROWS, 4))
    X[:, 2], X[:, 3] = rng.integers(3, size=N_ROWS), rng.random(N_ROWS) < 0.1
    y = X @ [1, 0.5, 0.5, 1] + rng.normal(size=N_ROWS) / 2
    return X, (y > 0.5).astype(int) if classifies else np.exp(y / 2)


def odd_tables(model, seed):
    """Each kind of odd value, in a few cells or in half of a column."""
    rng = np.random.default_rng(seed)
    for kind, values in ODD_VALUES.items():
        X, y = table(rng, is_classifier(model))
        X = X.round() if kind == "tied" else X
        for column in rng.permutation(4)[: rng.integers(1, 3)]:
            rows = rng.permutation(N_ROWS)[: rng.choice([1, 3, 8, N_ROWS // 2])]
            X[rows, column] = rng.choice(values, len(rows))
        yield kind, X, y


def fitted(model):
    return clone(model).fit(*table(np.random.default_rng(0), is_classifier(model)))


def rank_agreement(y, predicted):
    return float(np.mean(rankdata(y) * rankdata(predicted))) / len(y) ** 2


def median_error(y, predicted):
    """Unlike a mean, it still shows the ordinary rows beside a huge one."""
    return -float(np.quantile(np.minimum(np.abs(y - predicted), 1e6), 0.3))


def outcome(model, X, y, **options):
    try:
        return permview.importance(model, X, y, n_repeats=3, random_state=0, **options)
    except Exception as error:
        return error


@each_model
def test_importances_equal_plain_or_both_refuse(name, model):
    model, engines = fitted(model), []
    scoring = {"ranks": make_scorer(rank_agreement), "error": make_scorer(median_error)}
    if is_classifier(model):
        scoring = ["accuracy", "roc_auc", *["neg_log_loss"] * hasattr(model, "predict_proba")]
    for number, (kind, X, y) in enumerate(odd_tables(model, seed=len(name))):
        options = {"scoring": scoring, "max_samples": 64 if number % 3 == 2 else 1.0}
        fast, plain = (outcome(model, X, y, engine=each, **options) for each in ("auto", "plain"))
        if isinstance(plain, Exception) or isinstance(fast, Exception):
            assert repr(fast) == repr(plain), kind
            continue
        engines.append(fast.engine)
        ours, theirs = (
            each.to_frame().sort_values(["metric", "feature"]).importance for each in (fast, plain)
        )
        np.testing.assert_allclose(ours, theirs, 1e-8, 1e-9, err_msg=f"{kind}: {fast.engine}")
    assert sum(engine.startswith(name) for engine in engines) >= 3, engines


@each_model
@pytest.mark.parametrize("seed", range(2))
def test_each_prediction_for_a_fold_of_the_rows_is_the_models(name, model, seed):
    model, rng, names = fitted(model), np.random.default_rng(seed), []
    for kind, X, _ in odd_tables(model, seed):
        rows = np.tile(rng.permutation(N_ROWS)[:48], (3, 1))
        requests = [Request(at, rng.permuted(rows, axis=1), rows) for at in [(0,), (1,), (2, 3)]]
        try:
            model.predict(X)
            expected = [shuffled_copies(X, request) for request in requests]
            model.predict(np.concatenate(expected))
        except Exception:  # the model's refusals are compared above
            continue
        evaluator = pick(model, X).evaluator
        names.append(evaluator.name)
        for copies, answers in zip(expected, evaluator.predict(requests), strict=True):
            for method, ours in answers.items():
                theirs = getattr(model, method)(copies).reshape(ours.shape)
                np.testing.assert_allclose(ours, theirs, 1e-8, 1e-9, err_msg=f"{kind}: {names[-1]}")
    assert sum(each.startswith(name) for each in names) >= 3, names


@pytest.mark.parametrize("name", ["linear", "trees", "mlp", "rbf", "neighbours"])
@pytest.mark.parametrize("where", ["X", "y"])
def test_a_huge_value_at_fit(name, where):
    model = next(clone(each) for own, each in MODELS if own == name and not is_classifier(each))
    X, y = table(np.random.default_rng(0), classifies=False)
    X_fit, y_fit = X.copy(), y.copy()
    (X_fit[:, 0] if where == "X" else y_fit)[0] = 1e30
    model.fit(X_fit, y_fit)
    request = Request((1,), np.arange(N_ROWS)[None, ::-1])
    [answers] = pick(model, X).evaluator.predict([request])
    theirs = model.predict(shuffled_copies(X, request))
    np.testing.assert_allclose(answers["predict"][0], theirs, 1e-8, 1e-9)


@pytest.mark.parametrize("odd", [np.inf, -np.inf, np.nan, 1e308])
def test_the_shortlist_of_neighbours_stays_in_bounds(odd):
    floors = np.r_[np.full(45, odd), np.arange(5.0)]
    scratch, listed = np.zeros((2, 51), np.intp)
    _, size = _shortlist(floors, 200, scratch, listed, np.zeros(50))
    assert len(set(listed[:size])) == size and listed.max() < 50


def test_the_check_meets_extreme_missing_and_rare_values_as_recipient_and_donor():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(5000, 30))).assign(text="usual")
    X.iloc[11, 7], X.iloc[22, 19], X.iloc[33, 30] = 1e30, np.nan, "rare"
    requests = hard_requests(as_table(X), [(column,) for column in range(31)])
    for row, column in [(11, 7), (22, 19), (33, 30)]:
        [request] = (each for each in requests if column in each.columns)
        assert row in request.donors[request.rows != row]
        assert row in request.rows[request.donors != row]


def test_lightgbm_that_splits_one_column_by_category_and_by_number():
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=400), rng.integers(20, size=400)]
    y = X[:, 0] + np.sin(7 * X[:, 1]) + X[:, 1] / 5
    first = LGBMRegressor(**LIGHT, min_data_per_group=2).fit(X, y, categorical_feature=[1])
    model = LGBMRegressor(**LIGHT).fit(X, y, init_model=first)
    fast, plain = (outcome(model, X, y, engine=each) for each in ("auto", "plain"))
    assert fast.engine.startswith("trees")
    np.testing.assert_allclose(fast.importances, plain.importances, atol=1e-12)


def test_binary_log_loss_of_a_model_that_is_too_sure():
    X, y = table(np.random.default_rng(0), classifies=True)
    X, options = np.tile(X, 12), {"scoring": "neg_log_loss", "n_repeats": 3, "random_state": 0}
    model = GaussianNB().fit(X, y)
    ours, theirs = (
        f(model, X, y, **options) for f in (permview.importance, permutation_importance)
    )
    np.testing.assert_allclose(ours.importances, theirs.importances, atol=1e-9)
