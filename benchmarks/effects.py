"""Partial dependence for all features: permview against scikit-learn and woodelf.

LightGBM with 200 trees on 2,000 x 30, at 30 grid values. Times are processor seconds on one
thread, the best of three. scikit-learn's brute force is timed once on 3 features, and scaled to 30.

    pip install woodelf-explainer
    OMP_NUM_THREADS=1 python benchmarks/effects.py
"""

import time
from functools import partial

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from sklearn.datasets import make_friedman1
from sklearn.inspection import partial_dependence

import permview

ROWS, COLUMNS, GRID, TIMED = 2_000, 30, 30, 3


def seconds(work, runs=3):
    times = []
    for _ in range(runs):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times)


def main():
    X, y = make_friedman1(2 * ROWS, COLUMNS, noise=1, random_state=0)
    X = pd.DataFrame(X).add_prefix("x")
    model = LGBMRegressor(n_estimators=200, n_jobs=1, verbose=-1).fit(X[:ROWS], y[:ROWS])
    X = X[ROWS:]

    ours = partial(permview.effects, model, X, grid_resolution=GRID)
    first, own, result = seconds(ours, 1), seconds(ours), ours()
    print(f"permview      {own:6.2f} s  (first call {first:.2f} s; {result.engine})")

    twins = {f"x{at + 15}": 0.8 * X[f"x{at}"] + 0.2 * X[f"x{at + 15}"] for at in range(15)}
    derived = {"x28": X.x1 / X.x2, "x29": np.log(X.x0)}
    for name, columns in {"15 correlated pairs": twins, "a ratio and a logarithm": derived}.items():
        tied = seconds(partial(permview.effects, model, X.assign(**columns)), 1)
        print(f"              {tied:6.2f} s  with {name}")

    def brute():
        for name, curve in list(result.to_frame().groupby("feature"))[:TIMED]:
            grid = {name: curve.value.to_numpy()}
            theirs = partial_dependence(model, X, [name], custom_values=grid, method="brute")
            np.testing.assert_allclose(curve.prediction, theirs.average[0], rtol=1e-9)

    theirs = seconds(brute, 1) * COLUMNS / TIMED
    print(f"scikit-learn  {theirs:6.2f} s  {theirs / own:5.1f}x  (scaled from {TIMED} features)")
    try:
        from woodelf.pdp import woodelf_pdp
    except ImportError:
        print("woodelf is not installed")
        return
    theirs = seconds(partial(woodelf_pdp, model, X, k=GRID, centered=False, verbose=False))
    print(f"woodelf       {theirs:6.2f} s  {theirs / own:5.1f}x")


if __name__ == "__main__":
    main()
