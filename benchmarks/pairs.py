"""All 435 pairs of LightGBM with 200 trees on 2,000 x 30, beside a naive loop.

    python -m benchmarks.pairs

The loop predicts each single shuffle once and each pair once. It is timed on one repeat, and
scaled up. Times are CPU seconds on one thread.
"""

from itertools import combinations

import numpy as np
from threadpoolctl import threadpool_limits

import permview
from benchmarks.speed import lightgbm, timed, warm_up
from tests import naive


def naive_loop(model, X):
    [donors] = naive.donors(len(X), 1)

    def margins(*columns):
        return model.predict(naive.shuffled(X, columns, donors), raw_score=True)

    base, singles = margins(), [margins(at) for at in range(X.shape[1])]
    return {
        f"x{j} × x{k}": np.mean((base - singles[j] - singles[k] + margins(j, k)) ** 2)
        / (4 * base.var())
        for j, k in combinations(range(X.shape[1]), 2)
    }


def ours(model, X, n_repeats):
    return permview.importance(model, X, method=permview.Interactions(top=30), n_repeats=n_repeats)


if __name__ == "__main__":
    with threadpool_limits(1):
        model, X, *_ = lightgbm()
        warm_up(lambda: permview.importance(model, X, scoring="prediction", n_repeats=5))
        seconds, expected = timed(naive_loop, model, X)
        print("| Repeats | permview | Naive loop | Ratio |\n|---|---|---|---|")
        for n in (5, 10, 30):
            own, result = timed(ours, model, X, n)
            theirs = [expected[name] for name in result.feature_names]
            np.testing.assert_allclose(result.importances[:, 0], theirs, rtol=1e-6, atol=1e-12)
            print(
                f"| {n} | {own:.1f} s | {n * seconds:.0f} s | {n * seconds / own:.0f}x |",
                flush=True,
            )
