import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVR

import permview
from permview._predict import batched
from tests.predict.kit import assert_like_model, awkward, seeded, seeds


@seeded(10)
@given(seed=seeds, batch_rows=st.sampled_from([97, 1000, 100_000]), classes=st.sampled_from([0, 3]))
def test_any_batch_size_equals_the_model(seed, batch_rows, classes):
    X, y, X_test, _ = awkward(seed, classes)
    model = (KNeighborsClassifier() if classes else SVR()).fit(X, y)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batched, "BATCH_ROWS", batch_rows)
        assert_like_model(model, X_test[:30], seed, "batched")


def test_a_row_is_predicted_once_with_each_value():
    X = np.random.default_rng(0).integers(2, size=(500, 4))
    sizes = []

    def model(rows):
        sizes.append(len(rows))
        return rows.sum(axis=1) / 3

    permview.importance(model, X, X[:, 0] / 3, scoring="r2", n_repeats=20)
    assert sum(sizes) < 20 * X.size / 4
