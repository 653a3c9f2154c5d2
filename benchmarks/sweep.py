"""Runs the default `explain`, ``cv=``, `effects` and `select` on public tables as they come.

    python -m benchmarks.sweep [part of a table's name ...]

It counts results, refusals and raw errors, and fails if there is a raw error or a failed check.
"""

import contextlib
import io
import math
import pickle
import sys
import time
import traceback
import warnings
from collections import Counter

import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import permview
from benchmarks.public_tables import SOURCES, load, ordinary_pipeline
from tests.refusals import is_refusal

MOST_ROWS = 400
MOST_TO_SELECT = 12
"""`select` refits for each column, so it gets only this many, from all over the table."""


def calls(name: str, use_tree: bool) -> dict:
    X, y = load(name, MOST_ROWS)
    is_classification = SOURCES[name].is_classification
    tree = DecisionTreeClassifier if is_classification else DecisionTreeRegressor
    last = tree(max_depth=5, random_state=0) if use_tree else None
    model = ordinary_pipeline(last, is_classification=is_classification)
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.4, random_state=0)
    fitted = clone(model).fit(X_train, y_train)
    some = X.iloc[:, :: math.ceil(X.shape[1] / MOST_TO_SELECT)]
    return {
        "explain": lambda: permview.explain(fitted, X_test, y_test).result(),
        "cv": lambda: permview.importance(model, X, y, cv=3),
        "effects": lambda: permview.effects(fitted, X_test),
        "select": lambda: permview.select(model, some, y, cv=2).result(),
    }


def outcome(call) -> tuple[str, str]:
    """How the call ended, and the message if that was not with a result."""
    try:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            result = call()
        pickle.loads(pickle.dumps(result)).to_frame()
        result._repr_html_()
    except Exception as error:
        return (
            ("refusal", str(error)) if is_refusal(error) else ("raw error", traceback.format_exc())
        )
    failed = [each.message for each in result.findings if each.kind == "check_failed"]
    return ("failed check", " ".join(failed)) if failed else ("result", "")


def main(wanted: list[str]) -> int:
    warnings.simplefilter("ignore")  # the models' own, about rare classes and unknown categories
    counts, seconds = Counter(), Counter()
    for number, name in enumerate(SOURCES):
        if wanted and not any(part in name for part in wanted):
            continue
        for entry, call in calls(name, use_tree=number % 2 == 1).items():
            started = time.process_time()
            kind, message = outcome(call)
            counts[entry, kind] += 1
            seconds[entry] += time.process_time() - started
            if message:
                print(f"{name}, {entry}: {kind}: {message}", flush=True)
    kinds = ["result", "refusal", "failed check", "raw error"]
    table = pd.Series(counts).unstack(fill_value=0).reindex(columns=kinds, fill_value=0)
    print(table.assign(cpu_seconds=pd.Series(seconds).round()).to_string())
    return int(table[["failed check", "raw error"]].to_numpy().any())


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
