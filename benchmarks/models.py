"""The models of the suite, built as people build them and with the libraries' usual settings."""

from collections.abc import Callable
from typing import Any, NamedTuple

import category_encoders
import numpy as np
import skrub
from catboost import CatBoostClassifier
from feature_engine import encoding, imputation
from imblearn import over_sampling
from imblearn import pipeline as sampling
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import compose, ensemble, preprocessing
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from xgboost import XGBClassifier


def encoded(model, *, scale=False):
    """One-hot text and imputed numbers, then the model."""
    numbers = [SimpleImputer(strategy="median"), *[preprocessing.StandardScaler()] * scale]
    columns = compose.make_column_transformer(
        (
            preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False),
            compose.make_column_selector(dtype_exclude="number"),
        ),
        (make_pipeline(*numbers), compose.make_column_selector(dtype_include="number")),
    )
    return make_pipeline(columns, model)


def scaled(*steps):
    return make_pipeline(preprocessing.StandardScaler(), *steps)


def forest():
    return ensemble.RandomForestClassifier(random_state=0)


def histogram():
    return ensemble.HistGradientBoostingClassifier(random_state=0)


def lightgbm():
    return LGBMClassifier(verbose=-1)


def logistic():
    return LogisticRegression(max_iter=1000)


def catboost(**options):
    return CatBoostClassifier(verbose=0, allow_writing_files=False, **options)


def members():
    return [("forest", forest()), ("booster", histogram()), ("logistic", logistic())]


def with_smote():
    steps = encoded(forest())
    return sampling.make_pipeline(steps[0], over_sampling.SMOTE(random_state=0), steps[1])


def with_log_target():
    model = encoded(LGBMRegressor(verbose=-1))
    return compose.TransformedTargetRegressor(model, func=np.log1p, inverse_func=np.expm1)


def add_ratios(X):
    return X.assign(financed=X["Amount"] / X["Price"], spent=X["Expenses"] / X["Income"])


def with_own_step():
    return make_pipeline(preprocessing.FunctionTransformer(add_ratios), *encoded(forest()))


def with_feature_engine():
    steps = imputation.MeanMedianImputer(), encoding.RareLabelEncoder(n_categories=2)
    return make_pipeline(*steps, encoding.OneHotEncoder(), forest())


class Entry(NamedTuple):
    label: str
    table: str
    scoring: str
    target: float
    """The least ratio to scikit-learn that the project aims for."""
    build: Callable[[], Any]


AUC, LOG_LOSS, ACCURACY = "roc_auc", "neg_log_loss", "accuracy"
ENTRIES = {
    "lightgbm": Entry("LightGBM", "cells", AUC, 40, lightgbm),
    "xgboost": Entry("XGBoost", "cells", LOG_LOSS, 40, XGBClassifier),
    "forest": Entry("One-hot + forest", "credit", AUC, 40, lambda: encoded(forest())),
    "logistic": Entry(
        "One-hot + logistic", "telecom", LOG_LOSS, 40, lambda: encoded(logistic(), scale=True)
    ),
    "search": Entry(
        "Grid search of a booster",
        "trains",
        "r2",
        40,
        lambda: GridSearchCV(ensemble.HistGradientBoostingRegressor(), {"max_depth": [4, 8]}, cv=2),
    ),
    "calibrated": Entry(
        "Calibrated forest",
        "churn",
        LOG_LOSS,
        40,
        lambda: encoded(CalibratedClassifierCV(forest())),
    ),
    "isotonic": Entry(
        "LightGBM, isotonic calibration",
        "cells",
        AUC,
        40,
        lambda: CalibratedClassifierCV(lightgbm(), method="isotonic", cv=3),
    ),
    "stacking": Entry(
        "Stacking",
        "churn",
        AUC,
        40,
        lambda: encoded(ensemble.StackingClassifier(members(), cv=3), scale=True),
    ),
    "voting": Entry(
        "Soft voting",
        "credit",
        LOG_LOSS,
        40,
        lambda: encoded(ensemble.VotingClassifier(members(), voting="soft"), scale=True),
    ),
    "threshold": Entry(
        "Tuned threshold",
        "churn",
        "f1",
        40,
        lambda: TunedThresholdClassifierCV(encoded(histogram()), scoring="f1", cv=3),
    ),
    "adaboost": Entry("AdaBoost", "cells", ACCURACY, 40, ensemble.AdaBoostClassifier),
    "bagging": Entry(
        "Bagged trees",
        "churn",
        ACCURACY,
        40,
        lambda: encoded(ensemble.BaggingClassifier(n_estimators=50, random_state=0)),
    ),
    "log-target": Entry("Log target", "diamonds", "neg_mean_absolute_error", 40, with_log_target),
    "smote": Entry("SMOTE + forest", "churn", AUC, 40, with_smote),
    "skrub": Entry(
        "skrub's tabular_pipeline", "credit", AUC, 30, lambda: skrub.tabular_pipeline("classifier")
    ),
    "encoders": Entry(
        "category_encoders + LightGBM",
        "churn",
        LOG_LOSS,
        30,
        lambda: make_pipeline(category_encoders.TargetEncoder(), lightgbm()),
    ),
    "feature-engine": Entry("feature-engine + forest", "credit", ACCURACY, 30, with_feature_engine),
    "own-step": Entry("Own feature step + forest", "credit", AUC, 10, with_own_step),
    "catboost": Entry("CatBoost", "cells", LOG_LOSS, 60, catboost),
    "catboost-categories": Entry(
        "CatBoost with categories",
        "credit",
        AUC,
        5,
        lambda: catboost(cat_features=["Home", "Marital", "Records", "Job"]),
    ),
    "pca": Entry("PCA + logistic", "cells", ACCURACY, 50, lambda: scaled(PCA(20), logistic())),
    "mlp": Entry(
        "Scaler + MLP", "cells", LOG_LOSS, 20, lambda: scaled(MLPClassifier(random_state=0))
    ),
    "svc": Entry("Scaler + RBF SVC", "cells", AUC, 30, lambda: scaled(SVC())),
    "knn": Entry("Scaler + k-NN", "cells", ACCURACY, 25, lambda: scaled(KNeighborsClassifier())),
}
