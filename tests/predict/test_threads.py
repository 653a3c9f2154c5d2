import lightgbm
import pytest
import xgboost
from sklearn import ensemble
from threadpoolctl import threadpool_limits

from permview._importance.methods import plan_for
from permview._inputs import read_inputs
from permview._inputs.options import Options
from permview._predict import threads
from permview._predict.base import Workload
from tests.predict.kit import awkward


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (lightgbm.LGBMRegressor(), 6),
        (lightgbm.LGBMRegressor(n_jobs=-2), 5),
        (lightgbm.LGBMRegressor(n_jobs=4, num_threads=2), 2),
        (xgboost.XGBRegressor(), 6),
        (xgboost.XGBRegressor(n_jobs=1), 1),
        (ensemble.HistGradientBoostingRegressor(), 6),
        (ensemble.RandomForestRegressor(), 1),
        (ensemble.RandomForestRegressor(n_jobs=-1), 8),
        (ensemble.RandomForestRegressor(n_jobs=99), 8),
        (ensemble.GradientBoostingRegressor(), 1),
    ],
)
def test_as_many_threads_as_the_model_would_use_unless_told(model, expected, monkeypatch):
    monkeypatch.setattr(threads, "cpu_count", lambda: 8)
    assert threads.threads_for(model, Workload([], 1, True, 0, 1, print, True, 6)) == expected
    assert threads.threads_for(model, Workload([], 1, True, 0, 3, print)) == 3


@pytest.mark.parametrize(("limit", "n_jobs", "expected"), [(1, None, 1), (3, None, 3), (3, 1, 1)])
def test_a_run_obeys_the_limit_under_which_it_was_started(limit, n_jobs, expected, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")  # or the machine's cores would cap the limit
    X, y, *_ = awkward(0)
    model = ensemble.HistGradientBoostingRegressor(max_iter=2).fit(X, y)
    with threadpool_limits(limit):
        plan = plan_for(read_inputs(model, X, y, Options.of({"n_jobs": n_jobs}), live=False))
    assert plan.choose_evaluator(print).evaluator.n_threads == expected
