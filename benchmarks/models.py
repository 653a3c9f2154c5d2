"""The models of the suite, built as people build them and with the libraries' usual settings."""

from collections.abc import Callable
from typing import Any, NamedTuple

import category_encoders
import numpy as np
import skrub
from catboost import CatBoostClassifier, CatBoostRegressor
from feature_engine import encoding, imputation
from imblearn import over_sampling
from imblearn import pipeline as sampling
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import compose, ensemble, preprocessing
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier, XGBRegressor

from benchmarks import tables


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


def with_words():
    columns = compose.make_column_transformer(
        (TfidfVectorizer(), "text"), remainder=preprocessing.StandardScaler()
    )
    return make_pipeline(columns, logistic())


def with_many_categories():
    text = tables.load("houses").X.select_dtypes(exclude="number")
    options = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    return CatBoostRegressor(iterations=300, cat_features=list(text), **options)


def gaussian_process():
    kernel = kernels.ConstantKernel() * kernels.RBF(8.0) + kernels.WhiteKernel(0.1)
    return scaled(GaussianProcessRegressor(kernel, normalize_y=True, optimizer=None))


class Entry(NamedTuple):
    label: str
    table: str
    scoring: str
    """For the comparison at equal repeats. The default calls get none."""
    build: Callable[[], Any]
    form: str = "text"
    """See `tables.load`."""


AUC, LOG_LOSS, ACCURACY = "roc_auc", "neg_log_loss", "accuracy"
FIRST = {
    "lightgbm": Entry("LightGBM", "cells", AUC, lightgbm),
    "xgboost": Entry("XGBoost", "cells", LOG_LOSS, XGBClassifier),
    "forest": Entry("One-hot + forest", "credit", AUC, lambda: encoded(forest())),
    "logistic": Entry(
        "One-hot + logistic", "telecom", LOG_LOSS, lambda: encoded(logistic(), scale=True)
    ),
    "search": Entry(
        "Grid search of a booster",
        "trains",
        "r2",
        lambda: GridSearchCV(ensemble.HistGradientBoostingRegressor(), {"max_depth": [4, 8]}, cv=2),
    ),
    "calibrated": Entry(
        "Calibrated forest",
        "churn",
        LOG_LOSS,
        lambda: encoded(CalibratedClassifierCV(forest())),
    ),
    "isotonic": Entry(
        "LightGBM, isotonic calibration",
        "cells",
        AUC,
        lambda: CalibratedClassifierCV(lightgbm(), method="isotonic", cv=3),
    ),
    "stacking": Entry(
        "Stacking",
        "churn",
        AUC,
        lambda: encoded(ensemble.StackingClassifier(members(), cv=3), scale=True),
    ),
    "voting": Entry(
        "Soft voting",
        "credit",
        LOG_LOSS,
        lambda: encoded(ensemble.VotingClassifier(members(), voting="soft"), scale=True),
    ),
    "threshold": Entry(
        "Tuned threshold",
        "churn",
        "f1",
        lambda: TunedThresholdClassifierCV(encoded(histogram()), scoring="f1", cv=3),
    ),
    "adaboost": Entry("AdaBoost", "cells", ACCURACY, ensemble.AdaBoostClassifier),
    "bagging": Entry(
        "Bagged trees",
        "churn",
        ACCURACY,
        lambda: encoded(ensemble.BaggingClassifier(n_estimators=50, random_state=0)),
    ),
    "log-target": Entry("Log target", "diamonds", "neg_mean_absolute_error", with_log_target),
    "smote": Entry("SMOTE + forest", "churn", AUC, with_smote),
    "skrub": Entry(
        "skrub's tabular_pipeline", "credit", AUC, lambda: skrub.tabular_pipeline("classifier")
    ),
    "encoders": Entry(
        "category_encoders + LightGBM",
        "churn",
        LOG_LOSS,
        lambda: make_pipeline(category_encoders.TargetEncoder(), lightgbm()),
    ),
    "feature-engine": Entry("feature-engine + forest", "credit", ACCURACY, with_feature_engine),
    "own-step": Entry("Own feature step + forest", "credit", AUC, with_own_step),
    "catboost": Entry("CatBoost", "cells", LOG_LOSS, catboost),
    "catboost-categories": Entry(
        "CatBoost with categories",
        "credit",
        AUC,
        lambda: catboost(cat_features=["Home", "Marital", "Records", "Job"]),
    ),
    "pca": Entry("PCA + logistic", "cells", ACCURACY, lambda: scaled(PCA(20), logistic())),
    "mlp": Entry("Scaler + MLP", "cells", LOG_LOSS, lambda: scaled(MLPClassifier(random_state=0))),
    "svc": Entry("Scaler + RBF SVC", "cells", AUC, lambda: scaled(SVC())),
    "knn": Entry("Scaler + k-NN", "cells", ACCURACY, lambda: scaled(KNeighborsClassifier())),
}
SECOND = {
    "lightgbm-categories": Entry(
        "LightGBM with categories", "houses", "r2", lambda: LGBMRegressor(verbose=-1), "categories"
    ),
    "xgboost-categories": Entry(
        "XGBoost with categories",
        "houses",
        "r2",
        lambda: XGBRegressor(enable_categorical=True),
        "categories",
    ),
    "lightgbm-classes": Entry("LightGBM, 10 classes", "digits", LOG_LOSS, lightgbm),
    "forest-classes": Entry("Forest, 10 classes", "digits", LOG_LOSS, forest),
    "extra-trees": Entry(
        "One-hot + extra trees",
        "loans",
        AUC,
        lambda: encoded(ensemble.ExtraTreesClassifier(random_state=0)),
    ),
    "ridge": Entry("One-hot + ridge", "houses", "r2", lambda: encoded(Ridge(), scale=True)),
    "skrub-regressor": Entry(
        "skrub's regressor", "houses", "r2", lambda: skrub.tabular_pipeline("regressor")
    ),
    "svc-classes": Entry("RBF SVC, 10 classes", "digits", ACCURACY, SVC),
    "lda": Entry("One-hot + LDA", "loans", LOG_LOSS, lambda: encoded(LinearDiscriminantAnalysis())),
    "histogram-classes": Entry(
        "HistGradientBoosting, 4 classes with categories", "jobs", LOG_LOSS, histogram, "categories"
    ),
    "knn-imputer": Entry(
        "KNNImputer + forest",
        "credit",
        AUC,
        lambda: make_pipeline(KNNImputer(), forest()),
        "numbers",
    ),
    "pca-forest": Entry("PCA + forest", "cells", AUC, lambda: scaled(PCA(10), forest())),
    "catboost-many": Entry(
        "CatBoost with 40 category columns", "houses", "r2", with_many_categories
    ),
    "mlp-deep": Entry(
        "MLP with two hidden layers",
        "digits",
        LOG_LOSS,
        lambda: scaled(MLPClassifier((128, 64), random_state=0)),
    ),
    "tree": Entry("One tree", "cells", ACCURACY, lambda: DecisionTreeClassifier(random_state=0)),
    "polynomial": Entry(
        "Polynomial features + ridge",
        "deliveries",
        "r2",
        lambda: scaled(preprocessing.PolynomialFeatures(), Ridge()),
    ),
    "bayes": Entry("Naive Bayes", "cells", LOG_LOSS, GaussianNB),
    "svc-linear": Entry(
        "Scaler + linear SVC", "cells", ACCURACY, lambda: scaled(SVC(kernel="linear"))
    ),
    "process": Entry("Gaussian process", "houses", "r2", gaussian_process, "numbers"),
    "words": Entry("TF-IDF + logistic", "tweets", LOG_LOSS, with_words),
}
"""Only the default calls are timed on these. Their numbers are compared at a few repeats."""
ENTRIES = FIRST | SECOND
