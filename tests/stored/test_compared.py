"""A released result still pairs with a new one, and no pickle holds a value for each row."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import permview
from permview._stats.scores import fingerprint
from tests.stored.compared import CASES, X, Y, run

RELEASED = pickle.loads((Path(__file__).parent / "compared-2.pickle").read_bytes())


def arrays(value):
    if isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from arrays(each)
    elif isinstance(value, np.ndarray):
        yield value


@pytest.mark.parametrize("case", CASES)
def test_a_released_result_is_paired_with_a_new_one(case):
    old, (low, high) = RELEASED[case]
    comparisons = [permview.compare(old, run(case, width)) for width in (1, 2)]
    same, better = (each.scores().iloc[1] for each in comparisons)
    for each in comparisons:
        each.close()
    assert same.paired and same.difference == pytest.approx(0, abs=1e-9)
    assert "folds" in case or same.high - same.low < 1e-3 * (high - low)
    assert better.paired and better.verdict == "better"
    np.testing.assert_allclose([better.low, better.high], [low, high], atol=0.5 * (high - low))


@pytest.mark.parametrize("case", CASES)
def test_no_pickle_has_a_number_for_each_row(case):
    for result in (RELEASED[case][0], run(case, 2)):
        for each in (result, *result.folds):
            longest = max(array.size for array in arrays(each.__getstate__()))
            assert longest <= each._record.n_rows / 3


def test_labels_cannot_be_found_by_trying_them():
    """With 18 rows, all labellings can be tried. Many must fit what is kept."""
    y = (Y[:18] > 0) * 1
    result = permview.importance(lambda X: X[:, 0] * 0.1 + 0.5, X[:18], y, scoring="r2")
    kept = result._record.first
    assert kept.subject.y == fingerprint(y) and 16 ** len(kept.subject.y) < 2**18
    assert 16 ** len(kept.fingerprint) < 2**18 and len(kept.score_parts.c) == 6
