"""A refit trains as the user did, beside the same fit written by hand."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import sklearn
from catboost import CatBoostRegressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import VotingRegressor
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from xgboost import XGBRegressor

import permview
from tests import naive

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(240, 3)), columns=list("abc"))
HEAVY = rng.random(240) < 0.25
Y, WEIGHTS = np.where(HEAVY, 3 * X.b, 3 * X.a) + rng.normal(size=240) / 3, 1 + 19.0 * HEAVY
SHOPS = X.assign(c=rng.integers(0, 12, 240))
SALES = X.a + 3 * rng.normal(size=12)[SHOPS.c]
FOLDS = list(KFold(2).split(X))
QUIET = {"verbose": 0, "thread_count": 1, "allow_writing_files": False}


def piped(model=None):
    return make_pipeline(StandardScaler(), model or Ridge())


def baseline(model, X=X, y=Y, **options):
    return permview.importance(model, X, y, cv=FOLDS, n_repeats=1, **options).baseline


def by_hand(model, X=X, y=Y, weights=None, **arguments):
    def fit(rows):
        return {k: v[rows] if isinstance(v, np.ndarray) else v for k, v in arguments.items()}

    return r2_score(y, naive.out_of_fold(model, X, y, FOLDS, fit=fit)(X), sample_weight=weights)


@pytest.mark.parametrize(
    ("model", "keyword"),
    [
        (piped(), "ridge__sample_weight"),
        (piped(piped()), "pipeline__ridge__sample_weight"),
        (GridSearchCV(piped(), {"ridge__alpha": [1]}, cv=2), "ridge__sample_weight"),
        (TransformedTargetRegressor(piped(), transformer=StandardScaler()), "ridge__sample_weight"),
        (VotingRegressor([("a", Ridge()), ("b", Ridge(9))]), "sample_weight"),
        (piped(KNeighborsRegressor()), None),
    ],
)
def test_weights_reach_the_model_inside(model, keyword):
    want = by_hand(model, weights=WEIGHTS, **({keyword: WEIGHTS} if keyword else {}))
    assert baseline(model, sample_weight=WEIGHTS) == pytest.approx(want)


@pytest.mark.parametrize("wrapper", [OneVsRestClassifier, CalibratedClassifierCV])
def test_weights_reach_a_wrapped_classifier(wrapper):
    model = wrapper(piped(LogisticRegression()))
    result = permview.importance(model, X, Y > 0, cv=FOLDS, sample_weight=WEIGHTS, n_repeats=3)
    assert result.to_frame().feature[0] == "b"
    assert not sklearn.get_config()["enable_metadata_routing"]


def test_every_entry_point_trains_with_the_weights():
    model, options = piped(), {"cv": FOLDS, "sample_weight": WEIGHTS}
    want = by_hand(model, weights=WEIGHTS, ridge__sample_weight=WEIGHTS)
    selector = permview.PermutationSelector(model, cv=FOLDS).fit(X, Y, sample_weight=WEIGHTS)
    estimator = permview.PermutationImportance(model, cv=FOLDS).fit(X, Y, sample_weight=WEIGHTS)
    assert selector.result_.to_frame().score[0] == pytest.approx(want)
    assert estimator.result_.baseline == pytest.approx(want)
    fitted = piped().fit(X, Y, ridge__sample_weight=WEIGHTS)
    np.testing.assert_allclose(estimator.predict(X), fitted.predict(X))
    curves = permview.effects(model, X, y=Y, **options).to_frame().groupby("feature").prediction
    assert curves.agg(np.ptp).idxmax() == "b"
    method = permview.DropColumn(X, Y, fit_params={"sample_weight": WEIGHTS})
    dropped = permview.importance(fitted, X, Y, sample_weight=WEIGHTS, method=method)
    without = piped().fit(X[["a", "c"]], Y, ridge__sample_weight=WEIGHTS)
    drop = fitted.score(X, Y, WEIGHTS) - without.score(X[["a", "c"]], Y, WEIGHTS)
    assert dropped.importances_mean[1] == pytest.approx(drop)


def test_fit_params_are_cut_to_the_training_rows_and_overrule_the_weights():
    want = by_hand(piped(), ridge__sample_weight=WEIGHTS)
    for key in ("sample_weight", "ridge__sample_weight"):
        assert baseline(piped(), fit_params={key: WEIGHTS.tolist()}) == pytest.approx(want)
    unweighted = baseline(Ridge(), sample_weight=WEIGHTS, fit_params={"sample_weight": None})
    assert unweighted == pytest.approx(by_hand(Ridge(), weights=WEIGHTS))


@pytest.mark.parametrize("trains", [True, False])
@pytest.mark.parametrize("wrap", [make_pipeline, lambda model: model])
def test_metadata_routing_decides_whether_weights_train(trains, wrap):
    with sklearn.config_context(enable_metadata_routing=True):
        ridge = Ridge().set_fit_request(sample_weight=trains).set_score_request(sample_weight=True)
        theirs = cross_validate(wrap(ridge), X, Y, cv=FOLDS, params={"sample_weight": WEIGHTS})
        ours = permview.PermutationImportance(wrap(ridge), cv=FOLDS, n_iter=1)
        ours.fit(X, Y, sample_weight=WEIGHTS)
    np.testing.assert_allclose(ours.scores_, theirs["test_score"])


def test_boosters_keep_the_categories_that_their_fit_was_given():
    cat = CatBoostRegressor(10, depth=2, **QUIET)
    want = by_hand(cat, SHOPS, SALES, cat_features=["c"])
    assert baseline(cat, SHOPS, SALES, fit_params={"cat_features": ["c"]}) == pytest.approx(want)
    fitted = make_pipeline(cat).fit(SHOPS, SALES, catboostregressor__cat_features=["c"])
    assert baseline(fitted, SHOPS, SALES) == pytest.approx(want)
    settings = {"min_data_per_group": 2, "min_child_samples": 2, "num_leaves": 3, "verbose": -1}
    light = lightgbm.LGBMRegressor(n_estimators=5, random_state=0, **settings)
    want = by_hand(light, SHOPS, SALES, categorical_feature=["c"])
    assert want != pytest.approx(by_hand(light, SHOPS, SALES))
    light.fit(SHOPS, SALES, categorical_feature=["c"])
    assert baseline(light, SHOPS, SALES) == pytest.approx(want)


def test_a_booster_that_stopped_early_keeps_its_rounds():
    stop = {"eval_set": [(X[200:], Y[200:])]}
    xgb = XGBRegressor(n_estimators=200, max_depth=2, early_stopping_rounds=2, n_jobs=1)
    xgb.fit(X[:200], Y[:200], verbose=False, **stop)
    same = XGBRegressor(n_estimators=xgb.best_iteration + 1, max_depth=2, n_jobs=1)
    assert baseline(xgb) == pytest.approx(by_hand(same))
    light = lightgbm.LGBMRegressor(n_estimators=200, verbose=-1)
    light.fit(X[:200], Y[:200], callbacks=[lightgbm.early_stopping(2, verbose=False)], **stop)
    same = lightgbm.LGBMRegressor(n_estimators=light.best_iteration_, verbose=-1)
    assert light.best_iteration_ < 200 and baseline(light) == pytest.approx(by_hand(same))
    cat = CatBoostRegressor(200, 0.5, depth=2, early_stopping_rounds=2, **QUIET)
    cat.fit(X[:200], Y[:200], **stop)
    same = CatBoostRegressor(cat.tree_count_, 0.5, depth=2, **QUIET)
    assert cat.tree_count_ < 200 and baseline(cat) == pytest.approx(by_hand(same))


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        (XGBRegressor(early_stopping_rounds=2), {}, "without an eval set"),
        (SVR(kernel="precomputed"), {}, "precomputed kernel"),
        (piped(), {"fit_params": {"epochs": 3}}, "Ridge.fit takes no 'epochs'"),
        (KNeighborsRegressor(), {"fit_params": {"sample_weight": WEIGHTS}}, "no sample_weight"),
        (lightgbm.LGBMRanker(), {}, "queries are missing"),
        (Ridge().fit(X, Y), {"cv": None, "fit_params": {"a": 1}}, "Pass cv too"),
    ],
)
def test_what_cannot_be_refitted_is_refused_before_any_work(model, options, cause):
    with pytest.raises(ValueError, match=cause):
        permview.stream(model, X, Y, **{"cv": 2} | options)


def test_selection_goes_on_with_a_model_that_needs_two_columns():
    selector = permview.PermutationSelector(PLSRegression(), cv=2).fit(X, X.a + X.b)
    assert selector.support_.tolist() == [True, True, False]


def test_a_selector_drops_a_feature_that_harms():
    y = 2 * X.a + 0.5 * X.b + np.repeat([1, -1], 120) * X.c
    measured = permview.PermutationImportance(Ridge(), cv=FOLDS, random_state=0)
    selector = SelectFromModel(measured, threshold=0.01).fit(X, y)
    assert selector.estimator_.result_.importances_mean[2] < -0.1
    assert selector.get_support().tolist() == [True, True, False]
