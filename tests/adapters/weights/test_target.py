"""With ``target=``, the chart names the target and shows that target's weights."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.tree import DecisionTreeClassifier

import permview

X = np.random.default_rng(0).normal(size=(90, 3))
SPECIES = np.array(["Adelie", "Chinstrap", "</script>"])[X.argmax(axis=1)]
AMOUNTS = pd.DataFrame({"mass": X[:, 0] - X[:, 1], "length": 3 * X[:, 2]})


@pytest.mark.parametrize(
    ("model", "y", "target", "expected"),
    [
        (LogisticRegression(), SPECIES, "Adelie", lambda model: model.coef_[1]),
        (LogisticRegression(), X[:, 0] > 0, True, lambda model: model.coef_[0]),
        (LogisticRegression(), X[:, 0] > 0, False, lambda model: -model.coef_[0]),
        (Ridge(), AMOUNTS, "length", lambda model: model.coef_[1]),
        (Ridge(), AMOUNTS, 0, lambda model: model.coef_[0]),
        (
            OneVsRestClassifier(LogisticRegression()),
            (AMOUNTS > 0).astype(int),
            "length",
            lambda model: model.estimators_[1].coef_[0],
        ),
    ],
)
def test_a_linear_model_gives_the_targets_coefficients(model, y, target, expected):
    result = permview.importance(model.fit(X, y), X, y, target=target, n_repeats=1)
    weights = result.to_frame().sort_values("feature")["weight"]
    np.testing.assert_allclose(weights, expected(model))
    assert f"for target “{target}”" in repr(result)


def test_other_weights_are_said_to_be_the_whole_models():
    tree = DecisionTreeClassifier(random_state=0)
    chart = permview.importance(tree, X, SPECIES, target="</script>", n_repeats=1, cv=2).chart()
    assert "the whole model's" in " ".join(chart.title.subtitle)
    assert "for target" in chart.to_json()
    assert "</script>" not in chart.to_json()
