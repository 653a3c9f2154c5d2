"""Workers change the time, never the numbers."""

import multiprocessing
import os
import threading
import time
import uuid
import warnings

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import threadpool_info

import permview
from tests.samples import assert_same, numbers

X, Y = numbers("binary", width=5)
MODEL = KNeighborsClassifier().fit(X, Y)
LOCAL = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}


def diarist(folder):
    """A model that notes in `folder` each time it arrives in a process, and each call."""

    class Diarist:
        def __init__(self):
            self.model = MODEL

        def __setstate__(self, state):
            vars(self).update(state)
            (folder / f"arrived-{os.getpid()}-{uuid.uuid4()}").touch()

        def predict(self, table):
            threads = max(pool["num_threads"] for pool in threadpool_info())
            (folder / f"called-{os.getpid()}-{threads * joblib.effective_n_jobs(4)}").touch()
            return self.model.predict_proba(table)

    return Diarist()


def elsewhere(folder, event):
    notes = [path.name.split("-")[1:3] for path in folder.glob(f"{event}-*")]
    return [(int(pid), detail) for pid, detail in notes if int(pid) != os.getpid()]


@pytest.mark.parametrize("backend", ["loky", "threading"])
@pytest.mark.parametrize(
    "options",
    [
        {"scoring": ["accuracy", "roc_auc"]},
        {"max_samples": 50, "n_repeats": 5, "engine": "plain"},
        {"features": [0], "n_repeats": 3, "shuffle": permview.Conditional()},
        {"scoring": lambda model, X, y: model.score(X, y) + X[0, 0], "n_repeats": 3},
        {"method": permview.Shapley(), "n_repeats": 2},
        {"method": permview.DropColumn(X, Y)},
    ],
    ids=["metrics", "samples", "one feature", "own scorer", "shapley", "drop"],
)
def test_two_workers_give_the_numbers_of_one(backend, options):
    expected = permview.importance(MODEL, X, Y, **options)
    with joblib.parallel_config(backend=backend):
        assert_same(permview.importance(MODEL, X, Y, n_jobs=2, **options), expected)


def test_each_process_gets_the_model_once_and_a_share_of_the_cores(tmp_path):
    results = list(permview.stream(diarist(tmp_path), X, Y, n_jobs=2, n_repeats=40))
    assert len(results) > 3
    arrivals = [pid for pid, _ in elsewhere(tmp_path, "arrived")]
    assert 0 < len(arrivals) == len(set(arrivals))
    threads = {int(count) for _, count in elsewhere(tmp_path, "called")}
    assert threads == {max(joblib.cpu_count() // 2, 1)}


def test_the_processes_of_other_joblib_work_are_shared_and_not_restarted():
    joblib.Parallel(2)(joblib.delayed(abs)(number) for number in range(4))
    before = {child.pid for child in multiprocessing.active_children()}
    permview.importance(MODEL, X, Y, n_jobs=2, n_repeats=2)
    assert {child.pid for child in multiprocessing.active_children()} == before


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_runs_from_one_block_can_overlap(backend):
    def slow(table):
        time.sleep(0.02)
        return table[:, 0]

    with joblib.parallel_config(backend=backend):
        runs = [permview.stream(slow, X, Y, n_jobs=2, n_repeats=n) for n in (100, 300)]
    last = []
    threads = [
        threading.Thread(target=lambda run=run: last.append(list(run)[-1]), daemon=True)
        for run in runs
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(60)
    assert [result.status for result in last] == ["done", "done"]


def test_a_workers_warnings_and_errors_come_home():
    home = os.getpid()

    def grumbles(table):
        if os.getpid() != home:
            warnings.warn("far from home", stacklevel=1)
        return table[:, 0]

    with pytest.warns(UserWarning, match="far from home"):
        permview.importance(grumbles, X, Y, n_jobs=2)
    with pytest.raises(ZeroDivisionError):
        permview.importance(lambda t: t[:, 0] * (1 / (os.getpid() == home)), X, Y, n_jobs=2)


def test_a_model_that_cannot_travel_says_what_to_do():
    lock = threading.Lock()
    with pytest.raises(ValueError, match="backend='threading'"):
        permview.importance(lambda table: lock and table[:, 0], X, Y, n_jobs=2)


@pytest.mark.filterwarnings("ignore")
def test_a_dask_cluster_gets_the_model_once_and_outlives_a_killed_worker(tmp_path):
    expected = permview.importance(MODEL, X, Y, n_repeats=200)
    with LocalCluster(n_workers=2, **LOCAL) as cluster, Client(cluster) as client:
        client.amm.stop()  # it drops idle copies, which then travel again
        workers = set(client.run(os.getpid).values())
        with joblib.parallel_config(backend="dask"):
            results = permview.stream(diarist(tmp_path), X, Y, n_repeats=200)
        while next(results).importances.shape[1] < 8:
            pass
        assert {pid for pid, _ in elsewhere(tmp_path, "called")} == workers
        os.kill(min(workers), 9)
        *_, result = results
    np.testing.assert_array_equal(result.importances, expected.importances)
    arrivals = [pid for pid, _ in elsewhere(tmp_path, "arrived")]
    assert workers <= set(arrivals)
    assert len(arrivals) == len(set(arrivals))


@pytest.mark.filterwarnings("ignore")
def test_a_dask_run_keeps_to_its_workers_and_outlives_every_copy_of_the_model(tmp_path):
    expected = permview.importance(MODEL, X, Y, n_repeats=200)
    with LocalCluster(n_workers=2, **LOCAL) as cluster, Client(cluster) as client:
        address, pid = min(client.run(os.getpid).items())
        with joblib.parallel_config(backend="dask", workers=[address]):
            permview.importance(diarist(tmp_path), X, Y, n_repeats=8)
        assert {pid for pid, _ in elsewhere(tmp_path, "called")} == {pid}
        with joblib.parallel_config(backend="dask"):
            results = permview.stream(MODEL, X, Y, n_repeats=200)
        while next(results).importances.shape[1] < 2:
            pass
        client.restart_workers(list(client.nthreads()))
        *_, result = results
    np.testing.assert_array_equal(result.importances, expected.importances)
