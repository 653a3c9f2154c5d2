"""Growth with rows and features, peak memory, and two workers against one. Linux only.

Run it as ``python benchmarks/scale.py [growth] [ranks] [folds] [memory] [workers]``.
"""

import multiprocessing
import re
import sys
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
from lightgbm import LGBMClassifier
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.inspection import permutation_importance
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from threadpoolctl import threadpool_limits

import permview
from permview._predict.jit.loading import wait_for_compilers


def data(n_rows, width):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, width))
    return X, X[:, :10] @ np.linspace(1, 0.1, 10) + rng.normal(size=n_rows)


def black_box(X):
    return np.tanh(X @ np.geomspace(1, 0.01, X.shape[1]))


def model_of(name, X, y):
    if name == "black box":
        return black_box
    model = Ridge() if name == "linear" else HistGradientBoostingRegressor(max_iter=50)
    return model.fit(X[:5000], y[:5000])


MODELS = ("linear", "booster", "black box")
SHAPES = ((10_000, 50), (100_000, 50), (10_000, 500))


def timed(clock, *given, **options):
    started = clock()
    result = permview.importance(*given, **options)
    return clock() - started, result


def seconds(name, shape):
    """permview's, and those of a bare loop that predicts once for each feature and repeat."""
    X, y = data(*shape)
    model = model_of(name, X, y)
    ours = min(timed(time.process_time, model, X, y, n_repeats=5)[0] for _ in range(3))
    predict = partial(getattr(model, "predict", model), X)
    return ours, 5 * shape[1] * min(timeit.repeat(predict, timer=time.process_time, number=1))


def growth():
    print("In brackets, the growth of the model's own time for as many predictions.\n")
    print("| Model | 10,000 x 50 | 10 times the rows | 10 times the features |\n|---|---|---|---|")
    for name in MODELS:
        small, *larger = (np.array(seconds(name, shape)) for shape in SHAPES)
        cells = ("{:.1f}x ({:.1f}x)".format(*each / small) for each in larger)
        print(f"| {name} | {small[0]:.2f} s | {' | '.join(cells)} |", flush=True)


def ranks():
    print("LightGBM, 300 trees, 100 columns, AUC, 5 repeats.\n")
    X, y = make_classification(210_000, 100, n_informative=30, random_state=0)
    model = LGBMClassifier(n_estimators=300, n_jobs=1, verbose=-1).fit(X[-10_000:], y[-10_000:])
    options = {"scoring": "roc_auc", "random_state": 0}
    permview.importance(model, X[:2000], y[:2000], n_repeats=5, **options)
    wait_for_compilers()
    ours = permview.importance(model, X[:2000], y[:2000], n_repeats=5, **options)
    theirs = permutation_importance(model, X[:2000], y[:2000], n_repeats=1, **options)
    np.testing.assert_allclose(ours.importances[:, :1], theirs.importances, atol=1e-12)

    def on(n_rows):
        return timed(time.process_time, model, X[:n_rows], y[:n_rows], n_repeats=5, **options)[0]

    # The small runs come before and after, in case the machine's pace drifts.
    before, large, after = on(20_000), on(200_000), on(20_000)
    small = (before + after) / 2
    print("| 20,000 rows | 200,000 rows | Growth |\n|---|---|---|")
    print(f"| {small:.1f} s | {large:.1f} s | {large / small:.1f}x |", flush=True)


def folds():
    print("Every snapshot of stream(), for a ridge on 2,000 x 20.\n")
    print("| Folds | Time |\n|---|---|")
    X, y = data(2_000, 20)
    list(permview.stream(Ridge(), X, y, cv=2))  # imports
    for n_folds in (5, 50):
        started = time.process_time()
        list(permview.stream(Ridge(), X, y, cv=n_folds))
        print(f"| {n_folds} | {time.process_time() - started:.2f} s |", flush=True)


def megabytes(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1e3


def extra_memory(name, n_repeats):
    X, y = data(1_000_000, 50)
    model = model_of(name, X, y)
    Path("/proc/self/clear_refs").write_text("5")  # starts the peak afresh
    before = megabytes("VmRSS")
    permview.importance(model, X, y, n_repeats=n_repeats)
    return megabytes("VmHWM") - before


def memory():
    print("Peak extra memory on 1,000,000 x 50 (400 MB).\n")
    print("| Model | Default call | 12 repeats |\n|---|---|---|")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as fresh:
        for name in MODELS:
            peaks = (fresh.apply(extra_memory, (name, n_repeats)) for n_repeats in ("auto", 12))
            print(
                f"| {name} | " + " | ".join(f"{peak:,.0f} MB" for peak in peaks) + " |", flush=True
            )


def workers():
    print("| Model | One worker | Two workers | Gain |\n|---|---|---|---|")
    X, y = data(45_000, 30)
    jobs = {
        "k-NN with no fast path, in processes": (KNeighborsRegressor(metric="cosine"), 1_000, 8),
        "booster, in threads": (
            HistGradientBoostingRegressor(early_stopping=False, max_iter=500),
            40_000,
            100,
        ),
    }
    for name, (model, n_rows, n_repeats) in jobs.items():
        given = (model.fit(X[:5000], y[:5000]), X[-n_rows:], y[-n_rows:])
        permview.importance(*given, n_repeats=1, n_jobs=2)  # starts the workers
        (one, first), (two, second) = (
            timed(time.perf_counter, *given, n_repeats=n_repeats, n_jobs=n) for n in (1, 2)
        )
        np.testing.assert_array_equal(first.importances, second.importances)
        print(f"| {name} | {one:.1f} s | {two:.1f} s | {one / two:.2f}x |")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (growth, ranks, folds, memory, workers)}
    with threadpool_limits(1):
        for name in sys.argv[1:] or parts:
            parts[name]()
            print()
