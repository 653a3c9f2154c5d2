"""Times permview beside scikit-learn on models as people build them, and checks equal numbers.

python -m benchmarks.suite                    # everything
python -m benchmarks.suite --quick            # CPU times only; scikit-learn makes 1 repeat
python -m benchmarks.suite --quick stacking   # some models; "threads" and "large" are wall times
python -m benchmarks.suite --quick --keep DIR # reuse fitted models and scikit-learn's times
"""

import argparse
import io
import os
import time
import warnings
from contextlib import redirect_stderr
from pathlib import Path
from typing import NamedTuple

import joblib
import numpy as np
from sklearn.datasets import make_classification
from threadpoolctl import threadpool_limits

import permview
from benchmarks import models, tables
from benchmarks.models import ENTRIES, FIRST, SECOND
from benchmarks.speed import Case, print_table, run_permview, run_sklearn, times, warm_up

REPEATS, DEFAULT_REPEATS, QUICK_REPEATS = 30, 5, 1
"""scikit-learn makes `DEFAULT_REPEATS` unless it is told otherwise."""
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


def warm_time(run, clock):
    """The median of three runs, after one that loads the compiled code. Long runs are made once."""
    seconds, result = [], warm_up(run)
    while len(seconds) < 3 and sum(seconds) < 1:
        started = clock()
        result = run()
        seconds.append(clock() - started)
    return float(np.median(seconds)), result


def check_equal(result, theirs):
    shared = theirs.importances.shape[1]
    gap = np.abs(result.importances[:, :shared] - theirs.importances).max()
    # XGBoost predicts in float32, and log loss magnifies the last digit of a probability near 1.
    single = type(theirs.case.model).__module__.startswith("xgboost")
    if not gap <= (1e-5 if single else 1e-9) * max(np.abs(theirs.importances).max(), 1):
        raise AssertionError(f"the numbers differ from scikit-learn's by {gap:.1e}")


def compare(theirs, clock, repeats):
    ours, result = warm_time(lambda: run_permview(theirs.case, repeats), clock)
    check_equal(result, theirs)
    return theirs.seconds / ours, columns(theirs.case, result, ours, theirs.seconds)


def columns(case, result, ours, theirs):
    return {
        "Test rows": "{:,} x {}".format(*case.X.shape),
        "Evaluator": result.engine.partition(":")[0],
        "permview": f"{ours:.2f} s",
        "scikit-learn": f"{theirs:.2f} s",
        "Ratio": f"**{times(theirs / ours)}**",
    }


def default_call(case):
    with redirect_stderr(io.StringIO()):  # the progress bar
        return permview.importance(case.model, case.X, case.y)


def fitted(name, one_thread):
    entry = ENTRIES[name]
    model, split = entry.build(), tables.load(entry.table, entry.form)
    if one_thread:  # LightGBM does not follow the limit on OpenMP
        parts = [model, *model.get_params().values()]
        for part in (each for each in parts if type(each).__module__.startswith("lightgbm")):
            part.set_params(n_jobs=1)
    return Case(model.fit(split.X_train, split.y_train), split.X, split.y, entry.scoring)


def references(name, quick):
    """scikit-learn with the entry's metric, and the seconds of its default call."""
    case, clock = fitted(name, True), time.process_time
    made = QUICK_REPEATS if quick else REPEATS if name in FIRST else DEFAULT_REPEATS
    equal = reference(case, clock, REPEATS, made)
    default = reference(
        case._replace(scoring=None), clock, DEFAULT_REPEATS, min(made, DEFAULT_REPEATS)
    )
    return tuple(equal), default.seconds


def kept_references(name, quick, folder):
    if folder is None:
        return references(name, quick)
    path = folder / f"{name}-{'quick' if quick else 'full'}.joblib"
    if not path.exists():
        joblib.dump(references(name, quick), path)
    return joblib.load(path)


def processor_times(names, quick, folder, defaults, equals):
    """The ratios are also put in `defaults` and `equals`, by name."""
    for name in names:
        equal, seconds = kept_references(name, quick, folder)
        entry, theirs = ENTRIES[name], Reference(*equal)
        ours, result = warm_time(lambda case=theirs.case: default_call(case), time.process_time)
        defaults[name] = seconds / ours
        if name in FIRST:
            equals[name], _ = compare(theirs, time.process_time, REPEATS)
        else:
            check_equal(run_permview(theirs.case, DEFAULT_REPEATS), theirs)
        yield {
            "Model": entry.label,
            "Table": entry.table,
            **columns(theirs.case, result, ours, seconds),
            f"At {REPEATS} repeats": times(equals[name]) if name in equals else "",
        }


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


def summary(label, ratios):
    under = {limit: sum(ratio < limit for ratio in ratios) for limit in (10, 1)}
    return (
        f"- {label}, {len(ratios)} models: median {times(np.median(ratios))}, range "
        f"{times(min(ratios))} to {times(max(ratios))}, {under[10]} under 10x, {under[1]} under 1x."
    )


def print_processor_times(names, quick, folder):
    defaults, equals = {}, {}
    print("CPU time on one thread, default call against default call:\n")
    with threadpool_limits(1):
        print_table(processor_times(names, quick, folder, defaults, equals))
    groups = {
        "Default calls": list(defaults.values()),
        "Default calls, without a figure at 30 repeats": [
            defaults[name] for name in names if name in SECOND
        ],
        f"At {REPEATS} repeats": list(equals.values()),
    }
    print(*(summary(*each) for each in groups.items() if each[1]), sep="\n")
    print("- Given the same metric, seed and repeats, the numbers are equal.\n")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    everything = [*ENTRIES, "threads", "large"]
    parser.add_argument("names", nargs="*", help=", ".join(everything))
    parser.add_argument("--quick", action="store_true", help="time scikit-learn on fewer repeats")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="for tuning permview alone")
    arguments = parser.parse_args()
    quick = arguments.quick
    names = arguments.names or (list(ENTRIES) if quick else everything)
    if unknown := set(names) - set(everything):
        parser.error(f"there is no model {', '.join(unknown)}")
    if arguments.keep:
        arguments.keep.mkdir(parents=True, exist_ok=True)
        print(f"scikit-learn's times may come from an earlier run, kept in {arguments.keep}.")
    warnings.simplefilter("ignore")
    made = QUICK_REPEATS if quick else REPEATS
    if quick:
        print(f"Quick mode: scikit-learn makes {made} repeat, scaled up.\n")
    if chosen := [name for name in names if name in ENTRIES]:
        print_processor_times(chosen, quick, arguments.keep)
    threads = f"every library at its default threads on {os.cpu_count()} cores"
    if "threads" in names:
        print(f"Wall time, {threads}, {REPEATS} repeats:\n")
        print_table(wall_times(made))
    if "large" in names:
        print(f"Wall time, {threads}, {LARGE_REPEATS} repeats (scikit-learn makes 1, scaled up):\n")
        print_table(large_tables())


if __name__ == "__main__":
    main()
