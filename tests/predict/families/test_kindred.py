"""Models that are the same mathematics as a family with a fast path."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import linear_model, naive_bayes, svm
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, DotProduct, Matern, WhiteKernel
from sklearn.tree import DecisionTreeRegressor

import permview
from permview._predict.base import Request
from permview._predict.families import tiled, trees
from tests.predict.kit import assert_like_model, assert_like_plain, awkward, pick


@pytest.fixture(autouse=True)
def compile_small_tiles(monkeypatch):
    monkeypatch.setattr(tiled, "MIN_NANOSECONDS", 0)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "options", [{}, {"probability": True}, {"break_ties": True}, {"decision_function_shape": "ovo"}]
)
def test_a_linear_kernel(classes, options):
    X, y, X_test, _ = awkward(0, classes)
    model = svm.SVC(kernel="linear", random_state=0, **options).fit(X, y)
    assert_like_model(model, X_test[:40], 2, "linear")


def test_a_linear_kernel_on_sparse_rows():
    X, y, X_test, _ = awkward(0, 3)
    model = svm.SVC(kernel="linear").fit(sparse.csr_matrix(X), y)
    assert_like_model(model, sparse.csr_matrix(X_test[:40]), 2, "linear")


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("kind", ["GaussianNB", "MultinomialNB", "ComplementNB"])
def test_naive_bayes(kind, classes):
    X, y, X_test, y_test = awkward(0, classes)
    model = getattr(naive_bayes, kind)().fit(np.abs(X), y)
    assert_like_model(model, np.abs(X_test), 2, "linear", same_ranks=False)
    scoring = "roc_auc" if classes == 2 else "neg_log_loss"
    assert_like_plain(model, np.abs(X_test), y_test, "linear", scoring=scoring)


@pytest.mark.parametrize(
    ("kernel", "name"),
    [
        (None, "rbf"),
        (3 * (RBF(np.arange(1, 7)) + 2) + WhiteKernel(), "rbf"),
        (RBF(1) + RBF(2), "batched"),
        (RBF(1) * RBF(2), "batched"),
        (Matern(), "batched"),
        (RBF() + DotProduct(), "batched"),
    ],
    ids=str,
)
@pytest.mark.parametrize("n_targets", [1, 2])
def test_a_gaussian_process(kernel, name, n_targets):
    X, y, X_test, _ = awkward(0)
    model = GaussianProcessRegressor(kernel, alpha=0.1, optimizer=None, normalize_y=n_targets == 2)
    assert_like_model(model.fit(X, np.c_[y, -(y**2)] if n_targets == 2 else y), X_test, 2, name)


def test_one_tree_predicts_only_the_rows_whose_path_meets_the_feature(monkeypatch):
    monkeypatch.setattr(trees, "MIN_WALKS", np.inf)
    X, y, X_test, _ = awkward(0, missing=True)
    model = DecisionTreeRegressor(max_depth=4, random_state=0).fit(X, y)
    assert_like_model(model, X_test, 2, "batched")
    evaluator, paths = pick(model, X_test).evaluator, model.decision_path(X_test).toarray()
    for column in range(X.shape[1]):
        meets = np.flatnonzero(paths[:, model.tree_.feature == column].any(axis=1))
        work = evaluator.plan(Request((column,), np.arange(len(X_test))[None, ::-1]))
        assert set(work.rows) <= set(meets)


@pytest.mark.parametrize(
    ("method", "name"), [(permview.Interactions(top=3), "linear"), (permview.Shapley(), "batched")]
)
def test_a_linear_model_keeps_its_path_for_pairs_but_not_for_piles(method, name):
    X, y, X_test, y_test = awkward(0, classes=2)
    model = linear_model.LogisticRegression().fit(X, y)
    assert_like_plain(model, X_test, y_test, name, method=method)
