"""What a costly metric and ``Conditional()`` cost, in CPU time on one thread.

python -m benchmarks.options
"""

import numpy as np
from sklearn.inspection import permutation_importance
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer
from threadpoolctl import threadpool_limits

import permview
from benchmarks.speed import timed


def concordance(times, predicted):
    """Harrell's C with no censoring, event by event, as survival libraries compute it."""
    wins = [predicted[times > time] > own for time, own in zip(times, predicted, strict=True)]
    return sum(map(np.count_nonzero, wins)) / sum(map(len, wins))


def table(n_rows, width):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, width)) + rng.normal(size=(n_rows, 1))
    y = X[:, 0] + rng.normal(size=n_rows)
    return Ridge().fit(X, y), X, y


def seconds(run, data, **options):
    return timed(lambda: run(*data, random_state=0, **options))


if __name__ == "__main__":
    with threadpool_limits(1):
        data, scoring = table(1_000, 10), make_scorer(concordance)
        for n in (5, 30):
            ours, result = seconds(permview.importance, data, scoring=scoring, n_repeats=n)
            theirs, expected = seconds(permutation_importance, data, scoring=scoring, n_repeats=n)
            np.testing.assert_allclose(result.importances, expected.importances, atol=1e-9)
            print(f"Concordance on 1,000 x 10, {n} repeats: {theirs / ours:.2f}x scikit-learn")
        for width in (20, 200, 500):
            options = {"shuffle": permview.Conditional(), "n_repeats": 5}
            ours, _ = seconds(permview.importance, table(2_000, width), **options)
            print(f"Conditional() on 2,000 x {width}, every feature: {ours:.1f} s", flush=True)
