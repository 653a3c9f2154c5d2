"""Dask clusters that are busy or empty, and a joblib whose private names are gone."""

import sys
import time
from types import ModuleType

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster, get_worker
from sklearn.naive_bayes import GaussianNB

import permview
from tests.samples import assert_same, numbers

pytestmark = pytest.mark.filterwarnings("ignore")

X, Y = numbers("binary", width=3)
MODEL = GaussianNB().fit(X, Y)
OPTIONS = {"n_repeats": 4, "engine": "plain"}
PATIENCE = 60


def small_cluster():
    return LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
    )


@pytest.fixture
def client():
    with small_cluster() as cluster, Client(cluster) as client:
        yield client


def selector():
    fitted = permview.PermutationSelector(GaussianNB(), cv=2, n_repeats=2).fit(X, Y)
    return fitted.get_support()


CALLS = {
    "importance": lambda: permview.importance(MODEL, X, Y, **OPTIONS).importances,
    "explain": lambda: (
        permview.explain(MODEL, X, Y, background=True, **OPTIONS).result().importances
    ),
    "estimator": lambda: (
        permview.PermutationImportance(GaussianNB(), cv=2, n_iter=2, random_state=0)
        .fit(X, Y)
        .feature_importances_
    ),
    "effects": lambda: permview.effects(MODEL, X, features=[0], engine="plain").to_frame().to_csv(),
    "select": lambda: (
        permview.select(GaussianNB(), X, Y, cv=2, n_repeats=2).result().to_frame().to_csv()
    ),
    "selector": selector,
}


@pytest.mark.parametrize("name", CALLS)
def test_calls_that_fill_every_slot_of_the_cluster_still_end(client, name):
    def task():
        while get_worker().state.executed_count + len(get_worker().state.all_running_tasks) < 2:
            time.sleep(0.01)
        with joblib.parallel_config(backend="dask"):  # as joblib does around its own tasks
            return CALLS[name]()

    expected = CALLS[name]()
    for future in [client.submit(task, pure=False) for _ in range(2)]:
        np.testing.assert_array_equal(future.result(PATIENCE), expected)


def test_an_adaptive_cluster_that_shrank_to_nothing_is_asked_for_a_worker(client):
    with joblib.parallel_config(backend="dask"):
        widget = permview.explain(MODEL, X, Y, background=True, **OPTIONS)
    widget.result()
    client.cluster.adapt(minimum=0, maximum=1, interval="100ms", wait_count=3)
    deadline = time.monotonic() + PATIENCE
    while client.nthreads() or client.cluster.workers:
        assert time.monotonic() < deadline
        time.sleep(0.05)
    widget.more(4)
    assert_same(widget.result(), permview.importance(MODEL, X, Y, **OPTIONS | {"n_repeats": 8}))
    widget.close()


def test_a_cluster_that_stays_empty_says_so_or_is_not_waited_for(client):
    with joblib.parallel_config(backend="dask", wait_for_workers_timeout=0.1):
        results = permview.stream(MODEL, X, Y, **OPTIONS)
    client.retire_workers(list(client.nthreads()))
    with pytest.raises(TimeoutError, match="no worker"):
        list(results)
    with joblib.parallel_config(backend="dask", wait_for_workers_timeout=0):
        result = permview.importance(MODEL, X, Y, **OPTIONS)
    assert_same(result, permview.importance(MODEL, X, Y, **OPTIONS))


@pytest.mark.parametrize("stand_in", [None, lambda: "changed", lambda: ({}, 1)])
def test_a_run_does_without_joblibs_active_backend(monkeypatch, stand_in):
    module = ModuleType("joblib.parallel")
    if stand_in:
        module.get_active_backend = stand_in
    monkeypatch.setattr(joblib, "parallel", module)
    result = permview.importance(MODEL, X, Y, n_jobs=2, **OPTIONS)
    assert_same(result, permview.importance(MODEL, X, Y, **OPTIONS))


@pytest.mark.parametrize(
    ("backend", "hidden"),
    [("dask", "client"), ("dask", "submit_kwargs"), ("threading", "supports_sharedmem")],
)
def test_a_run_does_without_a_backends_attribute(monkeypatch, client, backend, hidden):
    asked = []

    def hiding(self, name):
        if name == hidden and sys._getframe(1).f_globals["__name__"].startswith("permview"):
            asked.append(name)
            raise AttributeError(name)
        return object.__getattribute__(self, name)

    with joblib.parallel_config(backend=backend) as config:
        monkeypatch.setattr(type(config["backend"]), "__getattribute__", hiding)
        result = permview.importance(MODEL, X, Y, n_jobs=2, **OPTIONS)
    assert asked
    assert_same(result, permview.importance(MODEL, X, Y, **OPTIONS))
