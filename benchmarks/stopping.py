"""What ``n_repeats="auto"`` spends, and how steady its top five features are.

    python -m benchmarks.stopping

Two seeds agree if they give the same five features, in any order. scikit-learn's five repeats are
`n_repeats=5`, which has its shuffles, under the same metric.
"""

import warnings
from itertools import combinations

import numpy as np
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.model_selection import train_test_split

import permview
from benchmarks import public_tables

N_TABLES, N_SEEDS = 16, 5


def agreement(results):
    tops = [frozenset(each.to_frame().feature[:5]) for each in results]
    return np.mean([first == second for first, second in combinations(tops, 2)])


def cases():
    for name, source in public_tables.SOURCES.items():
        X, y = public_tables.load(name, 3_000)
        if 8 <= X.shape[1] <= 90 and len(X) >= 700:
            X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
            kind = LGBMClassifier if source.is_classification else LGBMRegressor
            model = public_tables.ordinary_pipeline(kind(n_estimators=40, verbose=-1, n_jobs=1))
            yield name, model.fit(X_train, y_train), X_test, y_test


def main():
    warnings.simplefilter("ignore")
    print("| Table | Repeats | Sets | Seeds agree | At five repeats |\n|---|---|---|---|---|")
    rows = []
    for _, (name, *data) in zip(range(N_TABLES), cases(), strict=False):
        auto, five = (
            [permview.importance(*data, n_repeats=n, random_state=seed) for seed in range(N_SEEDS)]
            for n in ("auto", 5)
        )
        repeats = np.mean([each.to_frame().repeats.mean() for each in auto])
        rows.append((repeats, len(auto[0].together), agreement(auto), agreement(five)))
        print("| {} | {:.1f} | {} | {:.0%} | {:.0%} |".format(name, *rows[-1]), flush=True)
    print("| Mean | {:.1f} | {:.1f} | {:.0%} | {:.0%} |".format(*np.mean(rows, axis=0)))


if __name__ == "__main__":
    main()
