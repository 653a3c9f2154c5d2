"""Every entry point, on frames of mixed and messy columns: a result, or a refusal with a cause."""

import pickle
import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.pipeline import make_pipeline

import permview
from tests.messy import KINDS, AnyCells, column
from tests.refusals import is_refusal

N_CASES = 5
"""For each call. Raise it to search further."""
N_ROWS = 60
NAMES = {
    "text": lambda n: [f"c{at}" for at in range(n)],
    "odd text": lambda n: ["", "a b", "<b>&", "a.b[0]", "年"][:n],
    "numbers": lambda n: list(range(n, 0, -1)),
    "repeated": lambda n: ["a", "b", "a", "b", "a"][:n],
    "levels": lambda n: pd.MultiIndex.from_tuples([("ab"[at % 2], f"c{at}") for at in range(n)]),
    "dates": lambda n: pd.date_range("2024-01-01", periods=n),
}
INDEXES = {
    "plain": pd.RangeIndex(N_ROWS),
    "repeated": pd.Index(np.arange(N_ROWS)[::-1] // 2),
    "dates": pd.date_range("2020-01-01", periods=N_ROWS, tz="UTC"),
    "levels": pd.MultiIndex.from_product([list("abcdef"), range(N_ROWS // 6)]),
}
TARGETS = {
    "amount": lambda y: y,
    "nullable amount": lambda y: pd.Series(y, dtype="Float64"),
    "bool": lambda y: y > 0,
    "text": lambda y: pd.Series(np.where(y > 0, "yes", "no")),
    "object": lambda y: np.where(y > 0, "yes", "").astype(object),
    "category": lambda y: pd.Series(pd.qcut(y, 3, ["low", "middle", "high"])),
}
NOT_IN_ARROW = {"mixed", "tuple", "sparse", "period", "interval", "float16"}


class Case(NamedTuple):
    model: Any
    X: Any
    y: Any
    key: Any
    """The name of the last column."""


def random_case(rng):
    """The first column drives y, so that the checks for a dominant feature run too."""
    kinds = rng.choice(list(KINDS), rng.integers(2, 5)).tolist()
    names, index, target = (rng.choice(list(each)) for each in (NAMES, INDEXES, TARGETS))
    library = "pandas" if NOT_IN_ARROW & set(kinds) else rng.choice(["pandas", "polars", "arrow"])
    print(f"{library}: {kinds}, {names} names, {index} index, {target} y")
    signal = rng.normal(size=N_ROWS)
    columns = [pd.Series(signal)]
    for kind in kinds:
        blank = rng.choice(N_ROWS, rng.choice([0, 0, 1, 20]), replace=False)
        columns.append(column(kind, rng.integers(0, rng.choice([2, 2, 12, 200]), N_ROWS), blank))
    X = pd.concat(columns, axis=1).set_axis(INDEXES[index])
    X.columns = NAMES[names if library == "pandas" else "odd text"](X.shape[1])
    key = X.columns[-1]
    if library != "pandas":
        X = pa.Table.from_pandas(X, preserve_index=False)
        X = (
            pl.from_arrow(X.rename_columns(["_", *X.column_names[1:]]))
            if library == "polars"
            else X
        )
    y = TARGETS[target](signal + rng.normal(size=N_ROWS) / 4)
    last = Ridge() if "amount" in target else RidgeClassifier()
    return Case(make_pipeline(AnyCells(), last).fit(X, y), X, y, key)


def measured(case, **options):
    return permview.importance(*case[:3], n_repeats=2, **options)


def compared(case):
    comparison = permview.compare(one=measured(case), other=measured(case, random_state=1))
    assert len(comparison.scores()) == 2
    return comparison


def as_estimator(case):
    return permview.PermutationImportance(case.model, n_iter=2, cv=2).fit(case.X, case.y).result_


def as_selector(case):
    selector = permview.PermutationSelector(case.model, cv=2, n_repeats=1).fit(case.X, case.y)
    assert selector.transform(case.X).shape == (N_ROWS, selector.get_support().sum())
    return selector.result_


def selected(case):
    return permview.select(*case[:3], cv=2, n_repeats=1, keep=case.key).result()


# Each call, and the word that a refusal must hold. None means that it may not refuse.
CALLS = {
    "importance": (measured, None),
    "cv": (lambda case: measured(case, cv=2), None),
    "by": (lambda case: measured(case, by=case.key), "by"),
    "clusters": (lambda case: measured(case, clusters=case.key), "clusters"),
    "Within": (lambda case: measured(case, shuffle=permview.Within(case.key)), "Within"),
    "Conditional": (lambda case: measured(case, shuffle=permview.Conditional()), None),
    "groups": (
        lambda case: measured(case, groups=[{"own": case.key}, "onehot", "correlated"]),
        None,
    ),
    "effects": (lambda case: permview.effects(*case[:2], grid_resolution=4), None),
    "select": (selected, None),
    "PermutationImportance": (as_estimator, None),
    "PermutationSelector": (as_selector, None),
    "compare": (compared, None),
}


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("seed", range(N_CASES))
def test_a_result_or_a_refusal_that_names_the_cause(name, seed):
    call, cause = CALLS[name]
    case = random_case(np.random.default_rng([seed, *name.encode()]))
    try:
        result = call(case)
    except (TypeError, ValueError) as error:
        # scikit-learn makes this rule for every estimator.
        is_theirs = name.startswith("Permutation") and "unique column names" in str(error)
        is_ours = cause and is_refusal(error) and re.search(rf"\b{cause}\b", str(error))
        if not (is_ours or is_theirs):
            raise
        return
    assert "</html>" in result.to_html()
    if name != "compare":
        assert result.status == "done"
        assert "check_failed" not in [finding.kind for finding in result.findings]
        again = pickle.loads(pickle.dumps(result))
        pd.testing.assert_frame_equal(again.to_frame(), result.to_frame())
        assert repr(again) == repr(result)
