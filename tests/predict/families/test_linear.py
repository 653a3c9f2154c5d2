import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import linear_model, svm
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import permview
from permview._predict.families.additive import Additive
from tests.predict.kit import assert_like_model, awkward, seeded, seeds

REGRESSORS = [
    linear_model.Ridge(),
    linear_model.Lasso(0.05),
    linear_model.BayesianRidge(),
    linear_model.PoissonRegressor(),
]
CLASSIFIERS = [
    linear_model.LogisticRegression(),
    linear_model.RidgeClassifier(),
    LinearDiscriminantAnalysis(),
    svm.LinearSVC(),
]


@pytest.mark.parametrize("model", REGRESSORS, ids=type)
@seeded(6)
@given(seed=seeds, container=st.sampled_from([np.asarray, np.float32, pd.DataFrame]))
def test_regressors_equal_the_model(model, seed, container):
    X, y, X_test, _ = awkward(seed)
    assert_like_model(clone(model).fit(container(X), y), container(X_test), seed, "linear")


@pytest.mark.parametrize("model", CLASSIFIERS, ids=type)
@seeded(6)
@given(seed=seeds, classes=st.sampled_from([2, 3]))
def test_classifiers_equal_the_model(model, seed, classes):
    X, y, X_test, _ = awkward(seed, classes)
    model = clone(model).fit(X, np.array(["a", "b", "c"])[y])
    # BLAS repeats a row by its place in the table, so the model itself has no one order of ties.
    assert_like_model(model, X_test, seed, "linear", same_ranks=False)


def test_sparse_tables_and_several_targets():
    X, y, X_test, _ = awkward(0)
    model = linear_model.Ridge().fit(sparse.csr_matrix(X), np.c_[y, -y * X[:, 0]])
    assert_like_model(model, sparse.csr_matrix(X_test), 0, "linear")


def test_margins_on_the_boundary_get_the_models_label():
    X = np.random.default_rng(0).integers(-3, 4, (90, 3)) / 10
    model = linear_model.Perceptron().fit(sparse.csr_matrix(X), X[:, 0] > 0)
    model.coef_[:], model.intercept_[:] = 1, 0  # 0.1 + 0.2 - 0.3 is not 0, in some orders
    assert_like_model(model, sparse.csr_matrix(X), 0, "linear")


def test_probabilities_of_another_kind_fall_back():
    X, y, X_test, _ = awkward(0, classes=3)
    model = linear_model.SGDClassifier(loss="modified_huber", random_state=0).fit(X, y)
    assert_like_model(model, X_test, 0, "batched", same_ranks=False)


@seeded(8)
@given(seed=seeds, kind=st.sampled_from(["difference", "relative", "ratio"]), weigh=st.booleans())
def test_squared_error_kernel_gives_the_same_table(seed, kind, weigh):
    X, y, X_test, y_test = awkward(seed)
    model = linear_model.Lasso(0.02).fit(X, y)
    options = {
        "scoring": ["r2", "neg_mean_squared_error"],
        "groups": {"pair": [0, 1]},
        "kind": kind,
        "sample_weight": np.random.default_rng(seed).integers(3, size=80) if weigh else None,
    }
    permview.importance(model, X_test, y_test, **options)  # or a stream starts before the kernel
    sizes, predict = [], Additive.predict

    def counted(self, requests):
        sizes.extend(each.donors.shape[1] for each in requests)
        return predict(self, requests)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Additive, "predict", counted)
        *_, fast = permview.stream(model, X_test, y_test, **options)
    assert 0 < max(sizes) < len(X_test)  # only the check's few rows were ever predicted
    slow = permview.importance(model, X_test, y_test, engine="plain", **options)
    pd.testing.assert_frame_equal(fast.to_frame(), slow.to_frame(), rtol=1e-8, atol=1e-12)
