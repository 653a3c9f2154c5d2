import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score

import permview
from permview import Blocks, Conditional, Within
from tests import naive
from tests.samples import numbers


def donors_seen(shuffle, n=30, strata=None):
    """Column 0 holds each row's position, so the model sees who donated to whom."""
    table = pd.DataFrame({"row": np.arange(n), "stratum": 0 if strata is None else strata})
    seen = []

    def model(table):
        seen.append(table.row.to_numpy())
        return table.row / 2

    options = {"features": ["row"], "n_repeats": 20, "engine": "plain", "shuffle": shuffle}
    permview.importance(model, table, np.arange(n) / 2, **options)
    assert len({tuple(each) for each in seen[1:]}) > 15
    assert all(sorted(each) == list(range(n)) for each in seen)
    return np.array(seen[1:])


STRATA = np.array(["a", "b", None] * 10)


@pytest.mark.parametrize("strata", [STRATA, "stratum"], ids=["labels", "column"])
def test_within_never_crosses_strata(strata):
    assert (donors_seen(Within(strata), strata=STRATA) % 3 == np.arange(30) % 3).all()


def test_blocks_move_whole():
    for donors in donors_seen(Blocks(4)):
        inside = donors[1:] % 4 > 0
        assert np.count_nonzero(np.diff(donors)[inside] != 1) <= bool(
            len(donors) % 4
        )  # the short one


def test_rows_keep_their_place_in_a_block_though_the_last_is_short():
    for donors in donors_seen(Blocks(7)):
        assert len(donors) % 7 and sorted(donors) == list(range(len(donors)))
        assert (donors % 7 == np.arange(len(donors)) % 7).all()


def test_the_users_own_shuffle():
    X, y = numbers()
    result = permview.importance(
        lambda t: t[:, 0], X, y, shuffle=lambda n, rng: np.roll(np.arange(n), 1), n_repeats=1
    )
    rolled = naive.shuffled(X, [0], np.roll(np.arange(len(X)), 1))
    assert result.importances[0, 0] == pytest.approx(
        r2_score(y, X[:, 0]) - r2_score(y, rolled[:, 0])
    )


def legs(rng, n, coarse):
    """Only the left leg and the arm matter. The right leg merely resembles the left."""
    left, arm = rng.normal(size=(2, n))
    right = left + 0.3 * rng.normal(size=n)
    table = np.column_stack([left, right > 0 if coarse else right, arm])
    return table, left + 0.5 * arm + 0.5 * rng.normal(size=n)


@pytest.mark.parametrize("coarse", [False, True], ids=["number", "category"])
def test_conditional_seldom_calls_a_redundant_twin_important(coarse):
    rng, conditional, plain = np.random.default_rng(0), [], []
    model = Ridge(150).fit(*legs(rng, 300, coarse))
    for seed in range(60):
        table, y = legs(rng, 300, coarse)
        for shuffle, verdicts in ((Conditional(), conditional), (None, plain)):
            options = {"features": [1, 2], "n_repeats": 5, "random_state": seed}
            frame = permview.importance(model, table, y, shuffle=shuffle, **options).to_frame()
            verdicts.append(frame.sort_values("feature").verdict.to_numpy() == "helps")
    twin, arm = np.mean(conditional, axis=0)
    assert twin <= 0.05
    assert arm > 0.95
    assert np.mean(plain, axis=0)[0] > 0.95
