"""A private attribute of a dependency can only cost speed. Here permview cannot see any."""

import sys

import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from numba.core.registry import CPUDispatcher
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier

from permview._predict.families import tiled
from permview._predict.jit.compiler import kernel
from permview._predict.threads import openmp_threads
from tests.predict.kit import assert_like_model, assert_like_plain, awkward, mixed

CAT = {"iterations": 5, "verbose": 0, "allow_writing_files": False, "thread_count": 1}


@pytest.fixture
def hide_privates(monkeypatch):
    """Gives a function that hides a class's private attributes, though not from its library."""
    monkeypatch.setattr(tiled, "MIN_NANOSECONDS", 0)

    def look_up(self, name):
        is_private = name.startswith("_") and not name.endswith("__")
        if is_private and sys._getframe(1).f_globals["__name__"].startswith("permview"):
            raise AttributeError(name)
        return object.__getattribute__(self, name)

    return lambda kind: monkeypatch.setattr(kind, "__getattribute__", look_up, raising=False)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("model", "name"),
    [
        (KNeighborsClassifier(), "batched"),
        (SVC(), "batched"),
        (MLPClassifier(max_iter=5, random_state=0), "mlp"),
        (RandomForestClassifier(3, random_state=0), "trees"),
        (HistGradientBoostingClassifier(max_iter=3), "trees"),
        (LGBMClassifier(n_estimators=3, verbose=-1, n_jobs=1), "trees"),
        (XGBClassifier(n_estimators=3, n_jobs=1), "trees"),
        (CatBoostClassifier(**CAT), "symmetric trees"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_models(model, name, hide_privates):
    X, y, X_test, y_test = awkward(0, classes=2)
    model = clone(model).fit(X, y)
    hide_privates(type(model))
    assert_like_plain(model, X_test, y_test, name, scoring="accuracy")


def test_histogram_boosting_with_categories(hide_privates):
    X, y, X_test, _ = mixed(0)
    model = HistGradientBoostingClassifier(max_iter=3, categorical_features=["city", "kind"])
    hide_privates(type(model.fit(X, y)))
    assert_like_model(model, X_test, 0, "batched")


def test_catboost_that_saves_itself_in_another_form(hide_privates, monkeypatch):
    X, y, X_test, _ = awkward(0, classes=2)
    model = CatBoostClassifier(**CAT).fit(X, y)
    monkeypatch.setattr(CatBoostClassifier, "__getstate__", lambda _: {})
    assert_like_model(model, X_test, 0, "batched")


def add_one(x):
    return x + 1


def test_a_kernel_runs_uncached(hide_privates):
    hide_privates(CPUDispatcher)
    compiled = kernel(add_one)
    assert compiled(1) == 2 and compiled.stats.cache_path is None


def test_the_limit_on_threads_is_still_known(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.utils._openmp_helpers", None)
    with threadpool_limits(3, "openmp"):
        assert openmp_threads() == 3
