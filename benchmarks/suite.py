"""Times permview beside scikit-learn on models as people build them, and checks equal numbers.

python -m benchmarks.suite                    # everything
python -m benchmarks.suite --quick            # scikit-learn makes 2 repeats, scaled up to 30
python -m benchmarks.suite --quick stacking   # some models; "threads" and "large" are wall times
python -m benchmarks.suite --quick --keep DIR # reuse fitted models and scikit-learn's times
"""

import argparse
import os
import time
import warnings
from pathlib import Path
from typing import NamedTuple

import joblib
import numpy as np
from sklearn.datasets import make_classification
from threadpoolctl import threadpool_limits

from benchmarks import models, tables
from benchmarks.models import ENTRIES
from benchmarks.speed import Case, print_table, run_permview, run_sklearn, times

REPEATS, QUICK_REPEATS = 30, 2
THREADED = ("lightgbm", "xgboost", "search", "stacking", "catboost", "knn")
"""Models that predict on every core unless they are told otherwise."""
LARGE_ROWS, LARGE_REPEATS = (20_000, 200_000), 5


class Reference(NamedTuple):
    """What scikit-learn gave, and how long it takes for all repeats."""

    case: Case
    importances: np.ndarray
    seconds: float


def reference(case, clock, repeats, made):
    """scikit-learn makes `made` of the repeats. Each predicts one table for each column."""
    started = clock()
    importances = run_sklearn(case, made).importances
    width = case.X.shape[1]
    return Reference(
        case, importances, (clock() - started) * (repeats * width + 1) / (made * width + 1)
    )


def compare(theirs, clock, repeats):
    """The median of three runs, after one that loads the compiled code."""
    seconds = []
    for _ in range(4):
        started = clock()
        result = run_permview(theirs.case, repeats)
        seconds.append(clock() - started)
        if len(seconds) > 1 and seconds[-1] > 3:
            break
    ours, shared = float(np.median(seconds[1:])), theirs.importances.shape[1]
    gap = np.abs(result.importances[:, :shared] - theirs.importances).max()
    # XGBoost predicts in float32, and log loss magnifies the last digit of a probability near 1.
    single = type(theirs.case.model).__module__.startswith("xgboost")
    if not gap <= (1e-5 if single else 1e-9) * max(np.abs(theirs.importances).max(), 1):
        raise AssertionError(f"the numbers differ from scikit-learn's by {gap:.1e}")
    return theirs.seconds / ours, {
        "Test rows": "{:,} x {}".format(*theirs.case.X.shape),
        "Metric": theirs.case.scoring.removeprefix("neg_"),
        "Evaluator": result.engine.partition(":")[0],
        "permview": f"{ours:.2f} s",
        "scikit-learn": f"{theirs.seconds:.1f} s",
        "Ratio": f"**{times(theirs.seconds / ours)}**",
    }


def fitted(name, one_thread):
    entry = ENTRIES[name]
    model, split = entry.build(), tables.load(entry.table)
    if one_thread:  # LightGBM does not follow the limit on OpenMP
        parts = [model, *model.get_params().values()]
        for part in (each for each in parts if type(each).__module__.startswith("lightgbm")):
            part.set_params(n_jobs=1)
    return Case(model.fit(split.X_train, split.y_train), split.X, split.y, entry.scoring)


def one_thread_reference(name, made):
    return reference(fitted(name, True), time.process_time, REPEATS, made)


def processor_times(names, made, folder, ratios):
    for name in names:
        entry, path = ENTRIES[name], folder and folder / f"{name}-{made}.joblib"
        theirs = Reference(*joblib.load(path)) if path and path.exists() else None
        if theirs is None:
            theirs = one_thread_reference(name, made)
            if path:
                joblib.dump(tuple(theirs), path)
        ratio, row = compare(theirs, time.process_time, REPEATS)
        ratios.append(ratio)
        target = f"{entry.target:g}x" + " (missed)" * (ratio < entry.target)
        yield {"Model": entry.label, "Table": entry.table, **row, "Target": target}


def wall_times(made):
    for name in THREADED:
        theirs = reference(fitted(name, False), time.perf_counter, REPEATS, made)
        yield {"Model": ENTRIES[name].label, **compare(theirs, time.perf_counter, REPEATS)[1]}


def large_tables():
    X, y = make_classification(10_000 + max(LARGE_ROWS), 100, n_informative=30, random_state=0)
    model = models.lightgbm().set_params(n_estimators=300).fit(X[-10_000:], y[-10_000:])
    for n_rows in LARGE_ROWS:
        case = Case(model, X[:n_rows], y[:n_rows], models.AUC)
        theirs = reference(case, time.perf_counter, LARGE_REPEATS, made=1)
        yield {
            "Model": "LightGBM, 300 trees",
            **compare(theirs, time.perf_counter, LARGE_REPEATS)[1],
        }


def summary(ratios):
    under = {limit: sum(ratio < limit for ratio in ratios) for limit in (10, 1)}
    return (
        f"{len(ratios)} models: median {times(np.median(ratios))}, range {times(min(ratios))} to "
        f"{times(max(ratios))}, {under[10]} under 10x, {under[1]} under 1x. Numbers are equal.\n"
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    everything = [*ENTRIES, "threads", "large"]
    parser.add_argument("names", nargs="*", help=", ".join(everything))
    parser.add_argument("--quick", action="store_true", help="time scikit-learn on fewer repeats")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="for tuning permview alone")
    arguments = parser.parse_args()
    names, quick = arguments.names or everything, arguments.quick
    if unknown := set(names) - set(everything):
        parser.error(f"there is no model {', '.join(unknown)}")
    if arguments.keep:
        arguments.keep.mkdir(parents=True, exist_ok=True)
        print(f"scikit-learn's times may come from an earlier run, kept in {arguments.keep}.")
    warnings.simplefilter("ignore")
    made, ratios = QUICK_REPEATS if quick else REPEATS, []
    if quick:
        print(f"Quick mode: scikit-learn makes {made} repeats, scaled up.\n")
    if chosen := [name for name in names if name in ENTRIES]:
        print(f"CPU time on one thread, {REPEATS} repeats:\n")
        with threadpool_limits(1):
            print_table(processor_times(chosen, made, arguments.keep, ratios))
        print(summary(ratios))
    threads = f"every library at its default threads on {os.cpu_count()} cores"
    if "threads" in names:
        print(f"Wall time, {threads}, {REPEATS} repeats:\n")
        print_table(wall_times(made))
    if "large" in names:
        print(f"Wall time, {threads}, {LARGE_REPEATS} repeats (scikit-learn makes 1, scaled up):\n")
        print_table(large_tables())


if __name__ == "__main__":
    main()
