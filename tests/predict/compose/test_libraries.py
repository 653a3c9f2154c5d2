"""Pipelines from imbalanced-learn, skrub, category_encoders and feature-engine."""

import category_encoders as ce
import numpy as np
import pandas as pd
import pytest
import skrub
from feature_engine import discretisation, encoding, imputation, outliers, selection
from imblearn import pipeline as sampling
from imblearn.under_sampling import RandomUnderSampler
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from permview._adapters.data import as_table
from permview._adapters.models.declared import DECLARING
from permview._predict.base import Unsupported
from permview._predict.compose.pipeline import by_column
from tests.predict.kit import assert_like_model, assert_like_plain, awkward, mixed

pytestmark = pytest.mark.filterwarnings("ignore")
FOREST = RandomForestClassifier(4, random_state=0)
ENCODERS = [name.partition(".")[2] for name in DECLARING if name.startswith("category_encoders")]
STEPS = [
    *(getattr(ce, name)() for name in ENCODERS),
    ce.OneHotEncoder(use_cat_names=True, handle_unknown="indicator", drop_invariant=True),
    imputation.AddMissingIndicator(),
    imputation.MeanMedianImputer(),
    encoding.OneHotEncoder(drop_last=True),
    encoding.RareLabelEncoder(tol=0.15, n_categories=2),
    encoding.MeanEncoder(),
    discretisation.EqualWidthDiscretiser(["noise"]),
    outliers.Winsorizer(tail="both", fold=1, variables=["noise"], add_indicators=True),
    selection.DropFeatures(["count"]),
    skrub.TableVectorizer(),
]


@pytest.mark.parametrize("step", STEPS, ids=lambda step: type(step).__name__)
def test_outputs_follow_the_column_that_they_are_traced_to(step):
    X, y, _, _ = mixed(0, n=120)
    step = clone(step).fit(X, y)
    sources, own = np.array(by_column(step, X.shape[1])), step.transform(X)
    donors = np.random.default_rng(0).permutation(len(X))
    for at, name in enumerate(X):
        new = step.transform(X.assign(**{name: X[name].array.take(donors)}))
        rows = [donors if source == at else np.arange(len(X)) for source in sources]
        for output, taken in enumerate(rows):
            assert new.iloc[:, output].array.equals(own.iloc[:, output].array.take(taken))


@pytest.mark.parametrize(
    "step",
    [
        ce.HashingEncoder(max_process=1),
        imputation.RandomSampleImputer(),
        skrub.TableVectorizer(numeric=FunctionTransformer(pd.DataFrame.rank)),
    ],
    ids=lambda step: type(step).__name__,
)
def test_other_steps_are_not_trusted(step):
    X, y, _, _ = mixed(0)
    with pytest.raises(Unsupported):
        by_column(step.fit(X, y), as_table(X).width)


def test_encoders_of_two_libraries_before_a_forest():
    X, y, X_test, _ = mixed(0)
    steps = imputation.MeanMedianImputer(), ce.BinaryEncoder(cols=["city"]), ce.TargetEncoder()
    model = make_pipeline(*steps, clone(FOREST)).fit(X, y)
    assert_like_model(model, X_test[:30], 0, "trees after one transform", ["predict_proba"])


@pytest.mark.parametrize(
    ("last", "name"), [("classifier", "trees"), (LogisticRegression(), "linear")]
)
def test_tabular_pipeline(last, name):
    X, y, _, _ = mixed(0)
    X = X.assign(
        day=pd.date_range("2020-01-01", periods=len(X), freq="37h"),
        text=[f"{city} street {at % 50}" for at, city in enumerate(X["city"])],
    )
    model = skrub.tabular_pipeline(last).fit(X, y)
    options = {"scoring": "neg_brier_score", "n_repeats": 1}
    assert_like_plain(model, X, y, f"{name} after one transform", 1e-6, **options)


@pytest.mark.parametrize("dtype", ["category", object])
def test_a_booster_with_text_categories(dtype):
    X, y, X_test, _ = mixed(0)
    X.loc[::9, "city"] = X_test.loc[::7, "kind"] = np.nan
    X_test.loc[::5, "city"] = "new"
    X, X_test = (each.astype({"city": dtype, "kind": dtype}) for each in (X, X_test))
    model = HistGradientBoostingClassifier(
        max_iter=5, min_samples_leaf=3, categorical_features=["city", "kind"]
    )
    assert_like_model(model.fit(X, y), X_test[:40], 0, "trees after one transform")


@pytest.mark.parametrize("scaled", [False, True])
def test_a_sampler_does_nothing_when_predicting(scaled):
    X, y, X_test, _ = awkward(0, classes=2)
    steps = [*[StandardScaler()] * scaled, RandomUnderSampler(random_state=0), clone(FOREST)]
    model = sampling.make_pipeline(*steps).fit(X, y)
    assert_like_model(model, X_test, 0, "trees" + " after one transform" * scaled)
