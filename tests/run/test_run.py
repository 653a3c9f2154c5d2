"""The schedule never shows in the numbers, and a run leaves nothing behind."""

import gc
import pickle
import signal
import threading
import time
import warnings
import weakref

import lightgbm
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import permview
from permview import Result
from permview._base.lock import Lock
from permview._importance.api import _job
from permview._run.run import Run
from tests.samples import assert_same, kinds, numbers

X, Y = numbers(width=6)
MODEL = KNeighborsRegressor().fit(X, Y)


def run_of(model, X=X, y=Y, **options):
    return Run(_job(model, X, y, options, live=True))


def slow(seconds):
    def model(table):
        time.sleep(seconds)
        return table[:, 0] + table[:, 1]

    return model


def join_runs():
    for thread in threading.enumerate():
        if thread.name == "permview":
            thread.join()


OPTIONS = [
    {},
    {"n_repeats": 7, "scoring": ["r2", "neg_root_mean_squared_error"]},
    {"max_samples": 40},
    {"shuffle": permview.Conditional()},
    {"method": permview.Multipass(3)},
    {"method": permview.Shapley(), "n_repeats": 6},
    {"method": permview.DropColumn(X, Y, select="forward", steps=2)},
]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_streamed_or_paused_at_every_slice_equals_blocking(options):
    expected = permview.importance(MODEL, X, Y, **options)
    *partial, last = permview.stream(MODEL, X, Y, **options)
    assert partial and {each.status for each in partial} == {"running"}
    assert_same(last, expected)

    run, seen, pauses = run_of(MODEL, **options), [], 0

    def pause_after_each_slice():
        if seen and run.progress != seen[-1]:
            run.pause()
        seen.append(run.progress)

    run.subscribe(pause_after_each_slice)
    run.start(background=True)
    while run.result().status == "paused":
        pauses += 1
        run.resume()
    assert pauses
    assert_same(Result(run.result()), expected)


def test_breadth_first():
    counts = [
        np.isfinite(result.importances).sum(axis=1)
        for result in permview.stream(slow(0.03), X, Y, n_repeats=2, engine="plain")
    ]
    assert counts[0].min() == 0 < counts[0].max()
    assert all(each.max() - each.min() <= 1 for each in counts)


@pytest.mark.parametrize("method", [None, permview.Multipass(2), permview.Shapley()], ids=str)
def test_more_equals_a_longer_run(method):
    run = run_of(MODEL, n_repeats=3, method=method)
    run.start(background=True)
    run.extend(lambda: run.job.more(2))
    run.result()
    run.extend(lambda: run.job.more(4))
    assert_same(Result(run.result()), permview.importance(MODEL, X, Y, n_repeats=9, method=method))
    with pytest.raises(ValueError, match="from 1 to"):
        run.extend(lambda: run.job.more(0))


def test_more_adds_to_where_each_feature_settled():
    settled = permview.importance(MODEL, X, Y).to_frame().set_index("feature").repeats
    run = run_of(MODEL)
    run.start(background=True)
    run.extend(lambda: run.job.more(7))
    repeats = run.result().frame().set_index("feature").repeats
    assert (repeats.sort_index() == settled.sort_index() + 7).all()


def test_a_time_budget_stops_the_calls_and_can_be_lifted():
    calls = []

    def model(table):
        calls.append(None)
        return slow(0.05)(table)

    options = {"n_repeats": 5, "engine": "plain"}
    result = permview.importance(model, X, Y, max_seconds=1, **options)
    assert result.status == "partial"
    assert len(calls) <= 1 / 0.05 + 1
    assert np.isfinite(result.importances).any()

    run = run_of(model, max_seconds=0.3, **options)
    run.start(background=True)
    assert run.result().status == "partial"
    run.resume()
    assert_same(Result(run.result()), permview.importance(slow(0), X, Y, **options))


class Flaky(LinearRegression):
    calls = 0

    def predict(self, X):
        self.calls += 1
        warnings.warn("the gears are grinding", stacklevel=1)
        if self.calls == self.fails_at:
            raise OSError("out of cheese")
        return super().predict(X)


def flaky(fails_at):
    model = Flaky().fit(X, Y)
    model.fails_at = fails_at
    return model


def test_a_failure_keeps_the_finished_repeats_and_can_be_retried(recwarn):
    run = run_of(flaky(30), n_repeats=200)
    run.start(background=True)
    with pytest.raises(OSError, match="out of cheese"):
        run.result()
    kept, whole = (
        Result(run.snapshot),
        permview.importance(LinearRegression().fit(X, Y), X, Y, n_repeats=200),
    )
    assert kept.status == "failed"
    assert 0 < kept.importances.shape[1] < 200
    np.testing.assert_allclose(kept.importances, whole.importances[:, : kept.importances.shape[1]])
    assert kinds(kept).count("warning") == 1
    assert not recwarn
    run.resume()
    assert_same(Result(run.result()), whole)


def test_many_warnings_become_one():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        show = warnings.showwarning
        permview.importance(flaky(0), X, Y, engine="plain")
        assert warnings.showwarning is show
    [warning] = caught
    assert "the gears are grinding" in str(warning.message)
    assert warning.filename == __file__


def test_an_interrupt_in_the_model_pauses_the_run():
    calls = []

    def model(table):
        calls.append(None)
        if len(calls) == 9:
            raise KeyboardInterrupt
        return table[:, 0]

    run = run_of(model, n_repeats=200)
    with pytest.raises(KeyboardInterrupt):
        run.start(background=False)
    assert run.status == "paused"
    run.resume()
    assert_same(Result(run.result()), permview.importance(model, X, Y, n_repeats=200))


@pytest.mark.parametrize("container", [np.array, pd.DataFrame])
def test_refitting_and_editing_mid_run_changes_nothing(container):
    table, y, weights = container(X.copy()), Y.copy(), np.ones(len(Y))
    model = KNeighborsRegressor().fit(X, Y)
    results = permview.stream(model, table, y, sample_weight=weights)
    next(results)
    model.fit(X, -Y)
    table[:], y[:], weights[:] = 0, 0, 0
    assert_same(list(results)[-1], permview.importance(MODEL, container(X), Y))


def test_refitting_behind_a_function_fails_rather_than_blends():
    model = LinearRegression().fit(X, Y)
    whole, run = (
        permview.importance(model, X, Y, n_repeats=50),
        run_of(lambda t: model.predict(t), n_repeats=50),
    )
    run.subscribe(lambda: run.snapshot.first.repeats.min() >= 2 and model.fit(X, -Y))
    run.start(background=True)
    with pytest.raises(RuntimeError, match="refitted"):
        run.result()
    kept = run.snapshot.first.importances
    assert kept.size
    np.testing.assert_allclose(kept, whole.importances[:, : kept.shape[1]])


def test_the_callers_sklearn_config_reaches_the_thread():
    with sklearn.config_context(transform_output="pandas"):
        pick = FunctionTransformer(lambda frame: frame[["x0", "x1"]])
        model = make_pipeline(StandardScaler(), pick, LinearRegression()).fit(X, Y)
        run, expected = run_of(model), permview.importance(model, X, Y)
    run.start(background=True)
    assert_same(Result(run.result()), expected)


def test_closing_mid_run_ends_the_thread_and_lets_go_of_the_model():
    model = slow(0.01)
    run, moved = run_of(model, n_repeats=5000, engine="plain"), threading.Event()
    alive = [weakref.ref(model), weakref.ref(run.job._source.table)]
    run.subscribe(lambda: run.snapshot.first.repeats.min() >= 1 and moved.set())
    run.start(background=True)
    assert moved.wait(60)
    run.close()
    del model
    join_runs()
    gc.collect()
    assert [each() for each in alive] == [None, None]
    assert run.result().status == "partial"
    assert np.isfinite(run.snapshot.first.importances).any()
    with pytest.raises(RuntimeError, match="closed"):
        run.resume()


def test_a_result_holds_neither_the_model_nor_rows():
    X, y = numbers(n=20_000)
    result = permview.importance(LinearRegression().fit(X, y), X, y)
    stored = pickle.dumps(result)
    assert len(stored) < 10_000
    assert b"sklearn" not in stored
    assert_same(pickle.loads(stored), result)
    result.importances[:] = 0
    assert result.importances.any()


def test_the_global_random_state_is_left_alone():
    before = pickle.dumps(np.random.get_state())  # the key, and the position within it
    permview.importance(MODEL, X, Y, max_samples=50, method=permview.Shapley(), n_repeats=2)
    assert pickle.dumps(np.random.get_state()) == before


def test_the_copy_of_a_lightgbm_booster_stops_where_the_original_does():
    options = {"verbose": -1, "num_threads": 1, "min_data_in_leaf": 2}
    booster = lightgbm.train(options, lightgbm.Dataset(X, Y), 20, keep_training_booster=True)
    booster.best_iteration = 3
    *_, live = permview.stream(booster, X, Y, n_repeats=2)
    assert_same(live, permview.importance(booster, X, Y, n_repeats=2))


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
def test_an_interrupt_at_any_moment_of_a_wait_leaves_the_run_free_for_other_threads():
    run = Run(_job(MODEL, X, Y, {"n_repeats": 1}, True))
    run.start(background=False)
    run.close()
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for _ in range(300):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, 1e-3)
                for _ in range(10**6):
                    run.result()
    finally:
        signal.signal(signal.SIGALRM, previous)
    other = threading.Thread(target=run.close, daemon=True)
    other.start()
    other.join(10)
    assert not other.is_alive()


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
def test_an_interrupt_releases_the_lock_exactly_as_often_as_it_was_taken():
    lock, previous = Lock(), signal.signal(signal.SIGALRM, signal.default_int_handler)

    def interrupt_while_taking_it():
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 2e-4)
            while True:
                with lock:
                    time.monotonic()

    try:
        for _ in range(300):
            lock.acquire()
            interrupt_while_taking_it()
            lock.release()
            with pytest.raises(RuntimeError, match="un-acquired"):
                lock.release()
        owner = threading.Thread(target=lock.acquire)
        owner.start()
        owner.join()
        interrupt_while_taking_it()
        assert not lock.acquire(blocking=False)
    finally:
        signal.signal(signal.SIGALRM, previous)
