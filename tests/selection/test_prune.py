"""A pruned model against the same model written by hand for the kept columns."""

import pickle
from dataclasses import replace

import category_encoders
import feature_engine.encoding
import numpy as np
import pandas as pd
import pytest
import skrub
from catboost import CatBoostRegressor
from hypothesis import given, settings
from hypothesis import strategies as st
from lightgbm import LGBMRegressor
from scipy import stats
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor, make_column_selector
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingRegressor, StackingRegressor, VotingRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import FeatureUnion, make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    KBinsDiscretizer,
    OneHotEncoder,
    OrdinalEncoder,
    PolynomialFeatures,
    StandardScaler,
)
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor

import permview
from permview._adapters.data import as_table
from permview._inputs.pruning import schema_of
from permview._selection.record import SelectionRecord, Size

rng = np.random.default_rng(0)
LEVELS = {"shop": ["x", "y", "z"], "shop_kind": ["p", "q", "r", "s"]}
X = pd.DataFrame(rng.normal(size=(120, 4)), columns=list("abcd"))
X.insert(1, "shop", rng.choice(LEVELS["shop"], len(X)))
X.insert(4, "shop_kind", rng.choice(LEVELS["shop_kind"], len(X)))
y = X.a - X.b + X.c * X.d + (X.shop == "y") - (X.shop_kind == "q")
CODES = X.assign(**{name: pd.factorize(X[name])[0] for name in LEVELS})
SIGNS = {"a": -1, "b": 1, "c": 0, "d": 1}
CATBOOST = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
LIGHTGBM = {"n_estimators": 4, "min_child_samples": 5, "min_data_per_group": 5, "verbose": -1}


def keeping(kept, X=X):
    """A selection that came out so."""
    table = as_table(X)
    names = table.names or list(range(table.width))
    size = Size(tuple(names.index(name) for name in kept), *[0.0] * 7)
    members = tuple((at,) for at in range(len(names)))
    shape = (tuple(map(str, names)), members, tuple(names), (len(kept),))
    record = SelectionRecord(*shape, "r2", False, 120, 2, 0, 0.95, None, sizes=(size,))
    return permview.Selection(replace(record, schema=schema_of(table)))


def numbers(columns):
    return [name for name in columns if name not in LEVELS]


def words(columns):
    return [name for name in columns if name in LEVELS]


PICKS = {
    "names": lambda own, columns: own,
    "index": lambda own, columns: pd.Index(own),
    "positions": lambda own, columns: [columns.index(name) for name in own],
    "from the end": lambda own, columns: [columns.index(name) - len(columns) for name in own],
    "mask": lambda own, columns: np.isin(columns, own),
}


def encoder(columns, pick="names", is_ordinal=False):
    """Words first, so that the numbers' positions depend on the dummies."""
    levels = [LEVELS[name][::-1] for name in words(columns)]
    text = OneHotEncoder(categories=levels, drop=[each[1] for each in levels], sparse_output=False)
    text = OrdinalEncoder(categories=levels) if is_ordinal else text
    scale = make_pipeline(SimpleImputer(), StandardScaler())
    if pick == "selector":
        picks = [
            make_column_selector(**{key: "number"}) for key in ("dtype_exclude", "dtype_include")
        ]
    elif pick == "function":
        picks = [words, numbers]
    else:
        picks = [PICKS[pick](own(columns), columns) for own in (words, numbers)]
    return ColumnTransformer([("text", text, picks[0]), ("numbers", scale, picks[1])])


def signs(columns, dummies=True):
    widths = [len(LEVELS[name]) - 1 if dummies else 1 for name in words(columns)]
    return [0] * sum(widths) + [SIGNS[name] for name in numbers(columns)]


def groups(columns):
    wanted = (["a", "shop", "c"], ["b", "shop_kind", "d"])
    found = [[columns.index(name) for name in each if name in columns] for each in wanted]
    return [each for each in found if each]


def with_remainder(columns, pick):
    own = PICKS.get(pick, PICKS["names"])(words(columns), columns)
    steps = [("text", OneHotEncoder(sparse_output=False), own)]
    rest = PCA(min(3, len(numbers(columns)) or 1))
    weights = {"text": 0.1}
    return make_pipeline(
        ColumnTransformer(steps, remainder=rest, transformer_weights=weights), Ridge()
    )


def nested(columns, pick):
    own = numbers(columns)
    bins = KBinsDiscretizer([2 + "abcd".index(name) for name in own], strategy="uniform")
    inner = ColumnTransformer([("first", PolynomialFeatures(), [0] if "a" in own else [])])
    both = FeatureUnion([("bins", bins), ("inner", make_pipeline(StandardScaler(), inner))])
    steps = [("numbers", both, own), ("rest", OneHotEncoder(), words(columns))]
    return make_pipeline(ColumnTransformer(steps, sparse_threshold=0), Ridge())


def constrained_after_dummies(columns, pick):
    tree = DecisionTreeRegressor(max_depth=4, monotonic_cst=signs(columns), random_state=0)
    return make_pipeline(encoder(columns, pick), tree)


def categories_after_encoding(columns, pick):
    order = words(columns) + numbers(columns)
    booster = HistGradientBoostingRegressor(
        max_iter=3,
        categorical_features=list(range(len(words(columns)))),
        monotonic_cst=signs(columns, dummies=False),
        interaction_cst=groups(order),
    )
    return make_pipeline(encoder(columns, pick, is_ordinal=True), booster)


def named_after_encoding(columns, pick):
    constraints = {f"numbers__{name}": SIGNS[name] for name in numbers(columns)}
    booster = XGBRegressor(n_estimators=3, monotone_constraints=constraints, n_jobs=1)
    return make_pipeline(encoder(columns, pick).set_output(transform="pandas"), booster)


def searched(columns, pick):
    width = len(signs(columns, dummies=False))
    grid = {"pca__n_components": sorted({min(2, width), min(5, width)})}
    if numbers(columns):
        grid["columntransformer__numbers__standardscaler__with_std"] = [False]
    steps = make_pipeline(encoder(columns, pick, is_ordinal=True), PCA(), Ridge())
    return GridSearchCV(steps, grid, cv=2)


def wrapped(columns, pick):
    members = [
        ("tree", constrained_after_dummies(columns, pick)),
        ("line", with_remainder(columns, pick)),
    ]
    return TransformedTargetRegressor(VotingRegressor(members), transformer=StandardScaler())


def assert_same(pruned, by_hand, X, **fit_params):
    expected = by_hand.fit(X, y, **fit_params).predict(X)
    np.testing.assert_allclose(pruned.fit(X, y).predict(X), expected, atol=1e-9)


SUBSETS = st.sets(st.sampled_from(list(X)), min_size=1).map(lambda own: [c for c in X if c in own])


@pytest.mark.parametrize(
    "build",
    [
        with_remainder,
        nested,
        constrained_after_dummies,
        categories_after_encoding,
        named_after_encoding,
        searched,
        wrapped,
    ],
)
@settings(max_examples=6, derandomize=True, deadline=None)
@given(
    kept=SUBSETS, pick=st.sampled_from([*PICKS, "selector", "function"]), is_fitted=st.booleans()
)
def test_a_pruned_pipeline_predicts_as_one_written_by_hand(build, kept, pick, is_fitted):
    model = build(list(X), pick)
    needs_fit = build in (constrained_after_dummies, wrapped) and len(words(kept)) == 1
    if is_fitted or needs_fit or pick == "function":
        model.fit(X, y)
    before = repr(model)
    assert_same(keeping(kept).prune(model), build(kept, pick), X[kept])
    assert repr(model) == before


def xgboost(columns):
    return XGBRegressor(
        n_estimators=3,
        n_jobs=1,
        monotone_constraints=str(tuple(SIGNS.get(name, 0) for name in columns)),
        interaction_constraints=str(groups(columns)),
        feature_types=["c" if name in LEVELS else "q" for name in columns],
        enable_categorical=True,
        colsample_bynode=0.5,
    ), {"feature_weights": np.array([1.0 + list(X).index(name) for name in columns])}


def lightgbm(columns):
    return LGBMRegressor(
        monotone_constraints=[SIGNS.get(name, 0) for name in columns],
        interaction_constraints=groups(columns),
        feature_contri=[1 / (1 + list(X).index(name)) for name in columns],
        **LIGHTGBM,
    ), {"categorical_feature": words(columns)}


def catboost(columns):
    weights = {at: 1 / (1 + list(X).index(name)) for at, name in enumerate(columns)}
    constraints = {name: SIGNS[name] for name in numbers(columns)}
    model = CatBoostRegressor(
        3, monotone_constraints=constraints, feature_weights=weights, **CATBOOST
    )
    return model, {"cat_features": words(columns)}


@pytest.mark.filterwarnings("ignore:.*feature_weights")
@pytest.mark.parametrize("build", [xgboost, lightgbm, catboost])
def test_a_booster_keeps_its_parameters_and_what_its_fit_was_told(build):
    model, told = build(list(X))
    options = {"cv": 2, "n_repeats": 1, "engine": "batched", "fit_params": told}
    found = permview.select(model, CODES, y, **options).result()
    assert not {"held_constant", "fewest_features"} & {each.kind for each in found.findings}
    for chosen in map(pickle.loads(pickle.dumps(found)).at, (1, 4)):
        by_hand, own = build(chosen.features)
        assert_same(chosen.prune(model), by_hand, CODES[chosen.features], **own)


@pytest.mark.parametrize("build", [lightgbm, catboost])
@pytest.mark.parametrize("kept", [["b", "shop_kind", "d"], ["a", "c"], ["shop"]])
def test_a_fitted_booster_remembers_its_categories(build, kept):
    (model, told), (by_hand, own) = build(list(X)), build(kept)
    pruned = keeping(kept, CODES).prune(model.fit(CODES, y, **told))
    assert_same(pruned, by_hand, CODES[kept], **own)


def test_a_fitted_booster_behind_an_encoder_remembers_its_categories():
    table, kept = X.astype(dict.fromkeys(LEVELS, "category")), ["a", "shop_kind", "d"]

    def build(columns):
        model = make_pipeline(encoder(columns, is_ordinal=True), LGBMRegressor(**LIGHTGBM))
        return model, {"lgbmregressor__categorical_feature": list(range(len(words(columns))))}

    (model, told), (by_hand, own) = build(list(X)), build(kept)
    pruned = keeping(kept, table).prune(model.fit(table, y, **told))
    assert_same(pruned, by_hand, table[kept], **own)


@pytest.mark.parametrize(
    "step",
    [
        lambda own: category_encoders.OneHotEncoder(cols=own),
        lambda own: feature_engine.encoding.OneHotEncoder(variables=own) if own else "passthrough",
        lambda own: skrub.TableVectorizer(),
    ],
)
@pytest.mark.parametrize("kept", [["a", "shop"], ["a", "b"]])
def test_encoders_of_other_libraries(step, kept):
    pruned = keeping(kept).prune(make_pipeline(step(list(LEVELS)), Ridge()).fit(X, y))
    assert_same(pruned, make_pipeline(step(words(kept)), Ridge()), X[kept])


def test_an_eval_set_loses_the_dropped_columns():
    train, test = CODES[:80], CODES[80:]

    def fitted(columns):
        model = XGBRegressor(n_estimators=20, early_stopping_rounds=1, n_jobs=1)
        return model.fit(train[columns], y[:80], eval_set=[(test[columns], y[80:])], verbose=False)

    told = {"eval_set": [(test, y[80:])], "verbose": False}
    method = permview.DropColumn(train, y[:80], fit_params=told)
    result = permview.importance(fitted(list(X)), test, y[80:], method=method, features=["a"])
    scores = [fitted(own).score(test[own], y[80:]) for own in (list(X), list(X)[1:])]
    assert result.importances_mean[0] == pytest.approx(scores[0] - scores[1], abs=1e-6)


@pytest.mark.parametrize(
    ("before", "after"),
    [(slice(1, 4), [0, 1]), (slice(None, None, 2), [1, 2]), (slice(-2, None), [2])],
)
def test_slices_of_an_array(before, after):
    def build(pick):
        return make_pipeline(ColumnTransformer([("own", StandardScaler(), pick)]), Ridge())

    array = CODES.to_numpy()
    assert_same(keeping([1, 2, 4], array).prune(build(before)), build(after), array[:, [1, 2, 4]])


def test_a_slice_of_names_and_a_single_column():
    steps = [("span", "passthrough", slice("shop", "c")), ("one", "drop", 5), ("gone", "drop", "a")]
    pruned = keeping(["b", "d"]).prune(make_pipeline(ColumnTransformer(steps), Ridge()))
    assert pruned[0].transformers == [("span", "passthrough", ["b"]), ("one", "drop", 1)]


def test_sizes_shrink_to_the_columns_that_are_left():
    chosen = keeping(["a", "b"], CODES)
    assert chosen.prune(make_pipeline(SelectKBest(f_regression, k=4), Ridge()))[0].k == 2
    stack = chosen.prune(StackingRegressor([("pls", PLSRegression(3))], PLSRegression(1)))
    assert stack.estimators[0][1].n_components == 2
    search = RandomizedSearchCV(PLSRegression(), {"n_components": stats.randint(1, 6)})
    assert chosen.prune(search).param_distributions == {"n_components": [1, 2]}


def test_a_function_may_stay_if_it_gets_all_its_columns_or_none():
    steps = [("own", FunctionTransformer(lambda X: X.a.to_frame() * 2), ["a", "b"])]
    model = make_pipeline(ColumnTransformer(steps, remainder="passthrough"), Ridge())
    assert_same(keeping(["c", "d"], CODES).prune(model), Ridge(), X[["c", "d"]])
    assert keeping(["a", "b"], CODES).prune(model).fit(X[["a", "b"]], y)[1].n_features_in_ == 1


class Own(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return X.iloc[:, :2]


def picking(selection):
    return make_pipeline(ColumnTransformer([("own", "passthrough", selection)]), Ridge())


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (
            make_pipeline(FunctionTransformer(lambda X: X), Ridge()),
            "FunctionTransformer: it gets dropped",
        ),
        (make_pipeline(Own(), Ridge()), "Own: it gets dropped columns.*yourself"),
        (FrozenEstimator(Ridge().fit(CODES, y)), "never fitted again"),
        (picking(["c"]), "none of the kept columns reaches it"),
        (picking(["e"]), "refers to the column 'e'"),
        (picking(lambda X: X.columns[:2]), "which columns its function picks.*Fit the model"),
        (constrained_after_dummies(list(X), "names"), "monotonic_cst cannot.*Fit the model"),
        (Ridge().fit(X[["a", "b"]], y), "fitted on 2 columns"),
        (Ridge().fit(CODES.iloc[:, ::-1], y), "in another order"),
    ],
)
def test_it_says_when_it_cannot(model, message):
    with pytest.raises(ValueError, match=message):
        keeping(["shop", "b"]).prune(model)
