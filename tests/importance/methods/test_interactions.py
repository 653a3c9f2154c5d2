"""`Interactions`, against closed forms and a naive loop."""

import pickle

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import (
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge, TweedieRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from xgboost import XGBClassifier, XGBRegressor

import permview
from permview import Interactions
from permview._importance.words import partners
from tests import naive
from tests.samples import assert_same

RNG = np.random.default_rng(0)
X = RNG.normal(size=(150, 4))
X[:, 1] += X[:, 0]
Y = X[:, 0] * X[:, 2] + X[:, 1]


def naive_strengths(f, X, first, second, n_repeats):
    def shuffled(columns, donors):
        return f(naive.shuffled(X, columns, donors)).reshape(len(X), -1)

    strengths = []
    for rows in naive.donors(len(X), n_repeats):
        D = shuffled([], rows) - shuffled([first], rows) - shuffled([second], rows)
        D += shuffled([first, second], rows)
        strengths.append((D**2).mean(axis=0).sum() / (4 * shuffled([], rows).var(axis=0).sum()))
    return strengths


@pytest.mark.parametrize("engine", ["auto", "batched", "plain"])
@pytest.mark.parametrize(
    ("model", "y", "margin"),
    [
        (RandomForestRegressor(5, random_state=0), Y, lambda m, X: m.predict(X)),
        (RandomForestClassifier(5, random_state=0), Y > 0, lambda m, X: m.predict_proba(X)),
        (
            LGBMClassifier(n_estimators=9, verbose=-1),
            Y > 0,
            lambda m, X: m.predict(X, raw_score=True),
        ),
        (XGBClassifier(n_estimators=5), Y > 0, lambda m, X: m.predict(X, output_margin=True)),
        (
            make_pipeline(StandardScaler(), SVC()),
            np.digitize(Y, [-1, 1]),
            lambda m, X: m.decision_function(X),
        ),
        (KNeighborsRegressor(), Y, lambda m, X: m.predict(X)),
    ],
    ids=["forest", "votes", "lightgbm", "xgboost", "svc", "neighbours"],
)
def test_every_evaluator_equals_the_naive_loop(model, y, margin, engine):
    model.fit(X, y)
    result = permview.importance(model, X, method=Interactions(), n_repeats=2, engine=engine)
    assert len(result.groups) == 6
    for (first, second), ours in zip(result.groups.values(), result.importances, strict=True):
        theirs = naive_strengths(lambda X: margin(model, X), X, int(first[1]), int(second[1]), 2)
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-9)


@pytest.mark.parametrize(("gate", "strength"), [("xor", 1), ("and", 1 / 3)])
def test_logic_gates(gate, strength):
    X, y = permview.datasets.make_gate(gate, 2000)
    model = RandomForestClassifier(3, random_state=0).fit(X, y)
    [row] = permview.importance(model, X, method=Interactions()).to_frame().itertuples()
    assert row.low < strength < row.high and row.high - row.low < 0.15
    assert row.verdict == "not judged"


@pytest.mark.parametrize(
    "model", [Ridge(), LogisticRegression(), XGBClassifier(max_depth=1)], ids=type
)
def test_an_additive_model_has_exactly_none_however_its_inputs_correlate(model):
    model.fit(X, Y if isinstance(model, Ridge) else Y > 0)
    result = permview.importance(model, X, method=Interactions(), n_repeats=2)
    assert not result.importances.any() and set(result.to_frame().verdict) == {"no effect"}


def test_the_top_features_are_paired_however_it_is_run():
    wide = pd.DataFrame(RNG.normal(size=(200, 8)), columns=list("abcdefgh"))

    def model(X):
        return 3 * X.c * X.f + 2 * X.h + X.a / 10

    result = permview.importance(model, wide, method=Interactions(top=3))
    assert sorted(result.groups.values()) == [["c", "f"], ["c", "h"], ["f", "h"]]
    assert result.to_frame().feature[0] == "c × f"
    assert partners(result._record, "f").startswith("Main partners of f: c (0.")
    *_, streamed = permview.stream(model, wide, method=pickle.loads(pickle.dumps(Interactions(3))))
    assert_same(pickle.loads(pickle.dumps(streamed)), result)
    [rows] = result.chart().to_dict()["datasets"].values()
    assert [cell["shade"] for cell in rows[0]["heat"][:3]] == [None, 1, 0]


def test_pairs_by_name_position_or_group_with_other_options():
    options = {"groups": {"g": [0, 1]}, "clusters": np.arange(150) // 3, "by": X[:, 3] > 0}
    method = Interactions(pairs=[("g", 2), ("x3", "x2")])
    result = permview.importance(lambda X: X[:, 0] * X[:, 2], X, method=method, **options)
    assert result.groups == {"g × x2": ["x0", "x1", "x2"], "x2 × x3": ["x2", "x3"]}
    for each in (result, *result.segments.values()):
        first, second = each.to_frame().itertuples()
        assert first.low < 1 < first.high and first.interval == "clusters"
        assert second.importance == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"scoring": "r2"}, "Leave out scoring"),
        ({"kind": "ratio"}, "Leave out kind"),
        ({"cv": 3}, "Leave out cv"),
        ({"n_repeats": "exact"}, "leave out method"),
        ({"shuffle": permview.Conditional()}, "one shuffle for all"),
        ({"features": [0]}, "1 features make 0"),
        ({"method": Interactions(pairs=[(0, 0)])}, "not two of the features"),
        ({"method": Interactions(pairs=[(0, "x9")])}, "no column 'x9'"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(ValueError, match=cause):
        permview.importance(Ridge().fit(X, Y), X, Y, **{"method": Interactions()} | options)


SUM = X[:, 0] + X[:, 2] / 2
COUNTS, THREE = np.ceil(np.exp(SUM)), np.digitize(SUM, [-0.5, 0.5])
STUMPS = {"max_depth": 1, "n_estimators": 20}
CAT = STUMPS | {"verbose": 0, "allow_writing_files": False, "thread_count": 1}


def native(library, objective, y, depth=1, **more):
    options = {"objective": objective, "max_depth": depth} | more
    if library is xgboost:
        return xgboost.train(options, xgboost.DMatrix(X, y), 20)
    return lightgbm.train(options | {"verbose": -1}, lightgbm.Dataset(X, y), 20)


ADDITIVE = {
    "poisson": lambda: PoissonRegressor().fit(X, COUNTS),
    "search": lambda: GridSearchCV(
        make_pipeline(StandardScaler(), TweedieRegressor(power=1.5)), {}, cv=2
    ).fit(X, COUNTS),
    "identity link": lambda: TweedieRegressor(power=0).fit(X, COUNTS),
    "log target": lambda: TransformedTargetRegressor(Ridge(), func=np.log, inverse_func=np.exp).fit(
        X, COUNTS
    ),
    "histograms": lambda: HistGradientBoostingRegressor(loss="gamma", max_depth=1, max_iter=20).fit(
        X, COUNTS
    ),
    "lightgbm": lambda: LGBMRegressor(objective="tweedie", verbose=-1, **STUMPS).fit(X, COUNTS),
    "xgboost": lambda: XGBRegressor(objective="count:poisson", **STUMPS).fit(X, COUNTS),
    "saturated": lambda: XGBClassifier(
        max_depth=1, reg_lambda=0, min_child_weight=0, learning_rate=1
    ).fit(X, SUM > 0),
    "catboost": lambda: CatBoostRegressor(loss_function="Poisson", **CAT).fit(X, COUNTS),
    "native binary": lambda: native(lightgbm, "binary", SUM > 0),
    "native root": lambda: native(lightgbm, "regression", COUNTS, reg_sqrt=True),
    "native logistic": lambda: native(xgboost, "binary:logistic", SUM > 0),
    "native gamma": lambda: native(xgboost, "reg:gamma", COUNTS),
    "method": lambda: PoissonRegressor().fit(X, COUNTS).predict,
    "calibrated": lambda: CalibratedClassifierCV(LinearSVC(), ensemble=False).fit(X, SUM > 0),
    "two counts": lambda: MultiOutputRegressor(PoissonRegressor()).fit(X, np.c_[COUNTS, THREE]),
    "two labels": lambda: MultiOutputClassifier(LogisticRegression()).fit(X, (X[:, :2] > 0) * 1),
    "3 logistic": lambda: LogisticRegression().fit(X, THREE),
    "3 method": lambda: LogisticRegression().fit(X, THREE).predict_proba,
    "3 bayes": lambda: GaussianNB().fit(X, THREE),
    "3 xgboost": lambda: XGBClassifier(**STUMPS).fit(X, THREE),
    "3 catboost": lambda: CatBoostClassifier(**CAT).fit(X, THREE),
    "3 native": lambda: native(lightgbm, "multiclass", THREE, num_class=3),
    "3 native each": lambda: native(lightgbm, "multiclassova", THREE, num_class=3),
    "3 native softmax": lambda: native(xgboost, "multi:softprob", THREE, num_class=3),
}


@pytest.mark.parametrize("name", ADDITIVE)
def test_a_model_that_adds_in_its_margin_has_none(name):
    model, y = ADDITIVE[name](), THREE if name[0] == "3" else None
    cases = [(None, None), *[(None, 1), (y, 1)] * name.startswith(("3", "two"))]
    for labels, target in cases:
        options = {"method": Interactions(), "n_repeats": 2, "target": target}
        assert not permview.importance(model, X, labels, **options).importances.any()


@pytest.mark.parametrize(
    ("objective", "y", "target"),
    [("poisson", np.exp(Y - X[:, 1]), None), ("binary", Y > 0, None), ("multiclass", THREE, 2)],
)
def test_a_boosters_strength_is_that_of_its_raw_scores(objective, y, target):
    model = native(lightgbm, objective, y, depth=3, num_class=3 if target else 1)

    def margin(X):
        raw = model.predict(X, raw_score=True)
        return raw[:, target] - raw.mean(axis=1) if target else raw

    result = permview.importance(
        model, X, method=Interactions(pairs=[(0, 2)]), n_repeats=2, target=target
    )
    assert result.importances.min() > 1e-3 and "model's margins" in repr(result)
    np.testing.assert_allclose(result.importances[0], naive_strengths(margin, X, 0, 2, 2))
