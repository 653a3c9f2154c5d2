"""Run in the kernel of ``test_bars.py``: the results that it shows."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression

import permview

bodies, tall = permview.datasets.make_limbs()
by_limbs = LinearRegression().fit(bodies, tall)

_rng = np.random.default_rng(0)
loans = pd.DataFrame(
    _rng.normal(size=(1200, 8)),
    columns=["income", "debt", "age", "tenure", "savings", "rent", "pets", "zodiac"],
)
risk = loans @ np.array([2, 1.2, 0.7, 0, 0, 0, 0, 0]) + _rng.normal(size=1200)
by_loans = LinearRegression().fit(loans, risk)
months = "January February March April May June July August September October November December"
month = pd.Series(months.split() * 100, name="month")


def step(n_columns, **options):
    X = loans.iloc[:, :n_columns]
    model = LinearRegression().fit(X[:600], risk[:600])
    return permview.importance(model, X[600:], risk[600:], **options)


def steps(n):
    """Each adds a column. Only the first three columns matter."""
    return {f"+ {name}": step(at) for at, name in enumerate(loans.columns[:n], 1)}


def long_pairs():
    names = [f"customer_spending_in_the_last_{days}_days" for days in (7, 14, 30, 90)]
    X = loans.iloc[:200, :4].set_axis(names, axis=1)

    def model(X):
        return X.iloc[:, 0] * X.iloc[:, 1] + X.iloc[:, 2] * X.iloc[:, 3] / 2

    return permview.explain(model, X, method=permview.Interactions())


def shuffled_and_dropped():
    dropped = permview.importance(by_limbs, bodies, tall, method=permview.DropColumn(bodies, tall))
    return permview.compare(shuffled=permview.importance(by_limbs, bodies, tall), dropped=dropped)
