"""Times permview beside scikit-learn and other tools, and prints the tables of docs/speed.md.

python benchmarks/speed.py                 # everything, about eight minutes
python benchmarks/speed.py forest ridge    # some workloads
python benchmarks/speed.py --alone forest  # without the other tools, for tuning
"""

import argparse
import importlib.util
import io
import os
import pickle
import platform
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable
from contextlib import redirect_stderr
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import datasets, ensemble, linear_model, metrics, preprocessing
from sklearn.compose import make_column_transformer
from sklearn.inspection import permutation_importance
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

import permview
from permview._predict.jit.loading import NOT_READY, wait_for_compilers


class Case(NamedTuple):
    model: Any
    X: Any
    y: Any
    scoring: str = "accuracy"


def synthetic(model):
    X, y = datasets.make_classification(7000, 30, n_informative=10, random_state=0)
    return Case(model.fit(X[:5000], y[:5000]), X[5000:], y[5000:])


@cache
def forest():
    return synthetic(ensemble.RandomForestClassifier(100, random_state=0))


@cache
def histogram():
    return synthetic(ensemble.HistGradientBoostingClassifier(max_iter=200, early_stopping=False))


def friedman():
    X, y = datasets.make_friedman1(7000, 30, noise=1, random_state=0)
    model = ensemble.HistGradientBoostingRegressor(random_state=0).fit(X[:5000], y[:5000])
    return Case(model, X[5000:], y[5000:], "r2")


def lightgbm():
    from lightgbm import LGBMClassifier

    return synthetic(LGBMClassifier(n_estimators=200, n_jobs=1, verbose=-1))


def xgboost():
    from xgboost import XGBClassifier

    return synthetic(XGBClassifier(n_estimators=200, n_jobs=1))


def ridge():
    X, y = datasets.make_regression(25_000, 100, n_informative=50, noise=20, random_state=0)
    model = linear_model.Ridge().fit(X[:5000], y[:5000])
    return Case(model, X[5000:], y[5000:], "neg_mean_squared_error")


def breast_cancer(model):
    X, y = datasets.load_breast_cancer(return_X_y=True, as_frame=True)
    X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=42)
    return Case(model.fit(X_train, y_train), X_test, y_test)


def network():
    return breast_cancer(
        make_pipeline(preprocessing.StandardScaler(), MLPClassifier(random_state=0))
    )


def pipeline():
    rng, n = np.random.default_rng(0), 2208
    X = pd.DataFrame(
        {
            "sex": rng.choice(["female", "male"], n),
            "deck": rng.choice(["first", "second", "third", "crew"], n),
            "port": rng.choice(["north", "south", "east", "west"], n),
            "age": rng.integers(1, 75, n),
            "fare": rng.lognormal(3, 1, n).round(2),
            "siblings": rng.poisson(0.5, n),
            "children": rng.poisson(0.4, n),
        }
    )
    y = 2 * (X.sex == "female") + (X.deck == "first") - X.age / 40 + rng.logistic(size=n) > 0.5
    encode = make_column_transformer(
        (preprocessing.OneHotEncoder(), ["sex", "deck", "port"]), remainder="passthrough"
    )
    model = make_pipeline(encode, ensemble.RandomForestClassifier(100, random_state=0))
    return Case(model.fit(X[552:], y[552:]), X[:552], y[:552])


def neighbours():
    return synthetic(KNeighborsClassifier())


class Workload(NamedTuple):
    label: str
    case: Callable[[], Case]
    repeats: int | str


WORKLOADS = {
    "forest": Workload("Random forest", forest, 30),
    "forest-5": Workload("Random forest", forest, 5),
    "forest-exact": Workload("Random forest", forest, "exact"),
    "histogram": Workload("HistGradientBoosting", histogram, 30),
    "histogram-exact": Workload("HistGradientBoosting", histogram, "exact"),
    "friedman-exact": Workload("Its regressor, on Friedman #1", friedman, "exact"),
    "lightgbm": Workload("LightGBM", lightgbm, 30),
    "xgboost": Workload("XGBoost", xgboost, 30),
    "ridge": Workload("Ridge", ridge, 30),
    "network": Workload("Scaler + MLP", network, 30),
    "pipeline": Workload("One-hot + forest", pipeline, 30),
    "neighbours": Workload("k-NN", neighbours, 3),
}
EXACT_AGAINST = 5
"""The repeats that the other tools make beside exact mode."""
TURNS = 3
"""permview and scikit-learn take turns, since a machine's speed drifts."""
PEER_REPEATS = 3
"""The repeats that tools other than scikit-learn are timed on. Their time is then scaled up."""


def run_permview(case, repeats):
    with redirect_stderr(io.StringIO()):  # the progress bar
        return permview.importance(*case[:3], scoring=case.scoring, n_repeats=repeats)


def warm_up(run):
    """Run until the compiled code is there. A call does not wait for it."""
    while NOT_READY in (result := run()).engine:
        wait_for_compilers()
    return result


def run_sklearn(case, repeats):
    model, X, y, scoring = case
    return permutation_importance(model, X, y, scoring=scoring, n_repeats=repeats, random_state=0)


def run_eli5(case, repeats):
    from eli5.sklearn import PermutationImportance

    PermutationImportance(case.model, scoring=case.scoring, n_iter=repeats).fit(case.X, case.y)


def run_hidimstat(case, repeats):
    from hidimstat import PFI

    loss = metrics.zero_one_loss if case.scoring == "accuracy" else metrics.mean_squared_error
    PFI(case.model, loss=loss, n_permutations=repeats).fit_importance(case.X, case.y)


PEERS = {"eli5": run_eli5, "hidimstat": run_hidimstat}


def timed(run, *arguments, times=1):
    """The median CPU time, and the last result."""
    seconds = []
    for _ in range(times):
        started = time.process_time()
        result = run(*arguments)
        seconds.append(time.process_time() - started)
    return float(np.median(seconds)), result


def peak_megabytes(run, *arguments):
    tracemalloc.start()
    run(*arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def peer_ratio(run, case, repeats, ours):
    try:
        run(case._replace(X=case.X[:20], y=case.y[:20]), 1)  # imports
        return times(timed(run, case, PEER_REPEATS)[0] * repeats / PEER_REPEATS / ours)
    except (ImportError, TypeError, ValueError):  # too new a scikit-learn, or lost column names
        return "fails"


def times(ratio):
    return f"{ratio:.0f}x" if ratio >= 10 else f"{ratio:.2f}x" if ratio < 2 else f"{ratio:.1f}x"


def measure(workload, alone):
    case, repeats = workload.case(), workload.repeats
    against = EXACT_AGAINST if repeats == "exact" else repeats
    first, result = timed(warm_up, lambda: run_permview(case, repeats))
    ours, theirs = [], []
    for _ in range(TURNS):
        ours.append(timed(run_permview, case, repeats, times=5 if first < 2 else 1)[0])
        seconds, reference = (0, None) if alone else timed(run_sklearn, case, against)
        theirs.append(seconds)
    ours, theirs = float(np.median(ours)), float(np.median(theirs))
    row = {
        "Model": workload.label,
        "Test rows": "{:,} x {}".format(*case.X.shape),
        "Repeats": repeats,
        "Evaluator": result.engine.partition(":")[0],
        "permview": f"{ours:.3f} s",
        "In predicts": f"{ours / timed(case.model.predict, case.X, times=9)[0]:.0f}",
        "Peak memory": f"{peak_megabytes(run_permview, case, repeats):.0f} MB",
    }
    if alone:
        return row
    if repeats != "exact":
        np.testing.assert_allclose(result.importances, reference.importances, 1e-9, 1e-9)
    row["scikit-learn"] = f"{theirs:.1f} s"
    row["Ratio"] = f"**{times(theirs / ours)}**"
    for name, run in PEERS.items():
        if importlib.util.find_spec(name):
            row[f"To {name}"] = peer_ratio(run, case, against, ours)
    return row


FIRST_BARS = """
import pickle, sys, time
model, X, y = pickle.loads(open(sys.argv[1], "rb").read())
started = time.perf_counter()
from permview import stream
imported = time.perf_counter()
next(stream(model, X, y))
print(imported - started, time.perf_counter() - imported)
"""


def cold_starts():
    """Wall time in a new process that has already loaded its model."""
    small = breast_cancer(ensemble.RandomForestClassifier(random_state=0))
    runs = [
        ("Small forest, not compiled", small),
        ("Random forest, first run after installing", forest()),
        ("Random forest, later runs", forest()),
        ("HistGradientBoosting, later runs", histogram()),
    ]
    with tempfile.TemporaryDirectory() as folder:
        path, environment = Path(folder, "case"), os.environ | {"NUMBA_CACHE_DIR": folder}
        for label, case in runs:
            path.write_bytes(pickle.dumps(case[:3]))
            output = subprocess.check_output(
                [sys.executable, "-c", FIRST_BARS, path], env=environment
            )
            importing, first = (f"{float(each):.2f} s" for each in output.split())
            yield {"New process": label, "`import permview`": importing, "First bars": first}


FIRST_CALL = """
import pickle, sys, time
import permview
from permview._predict.jit.loading import wait_for_compilers
model, X, y = pickle.loads(open(sys.argv[1], "rb").read())
started = time.process_time()
result = permview.importance(model, X, y, engine=sys.argv[2])
print(f"{time.process_time() - started:.2f} s, {result.engine.partition(':')[0]}")
wait_for_compilers()
"""


def first_calls():
    """CPU time of the default call in a new process, while another process compiles."""
    cases = {"k-NN": neighbours(), "MLP": synthetic(MLPClassifier(max_iter=20, random_state=0))}
    runs = {'`engine="batched"`': "batched", "After installing": "auto", "Later": "auto"}
    for label, case in cases.items():
        with tempfile.TemporaryDirectory() as folder:
            path, environment = Path(folder, "case"), os.environ | {"NUMBA_CACHE_DIR": folder}
            path.write_bytes(pickle.dumps(case[:3]))
            command, row = [sys.executable, "-c", FIRST_CALL, path], {"First call": label}
            for name, engine in runs.items():
                output = subprocess.check_output([*command, engine], env=environment, text=True)
                row[name] = output.strip()
            yield row


STARTS = {"start": cold_starts, "first": first_calls}


def print_table(rows):
    for number, row in enumerate(rows):
        if not number:
            print("|", " | ".join(row), "|")
            print("|---" * len(row) + "|")
        print("|", " | ".join(map(str, row.values())), "|", flush=True)
    print()


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("names", nargs="*", help=", ".join([*WORKLOADS, *STARTS]))
    parser.add_argument("--alone", action="store_true", help="time permview only")
    arguments = parser.parse_args()
    names = arguments.names or [*WORKLOADS, *STARTS]
    if unknown := set(names) - {*WORKLOADS, *STARTS}:
        parser.error(f"there is no workload {', '.join(unknown)}")
    warnings.simplefilter("ignore")
    os.environ["OMP_NUM_THREADS"] = "1"  # for libraries that load later
    with threadpool_limits(1):
        print_table(
            measure(WORKLOADS[name], arguments.alone) for name in names if name in WORKLOADS
        )
        for name in filter(STARTS.get, names):
            print_table(STARTS[name]())
    packages = ", ".join(f"{name} {version(name)}" for name in ("scikit-learn", "numpy", "numba"))
    print(f"Python {platform.python_version()}, {packages}, {platform.machine()}.")


if __name__ == "__main__":
    main()
