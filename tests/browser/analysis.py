"""The models and data that the browser tests explain. This file's text runs in each kernel."""

import time

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge

import permview
from permview.datasets import make_credit, make_limbs

# The drifted column, branch_rating, harms.
X, y = make_credit(600, drift=True, random_state=1)
forest = RandomForestClassifier(10, max_depth=5, random_state=0).fit(*make_credit())
linear = LogisticRegression(max_iter=1000).fit(*make_credit())

limbs, height = make_limbs(300)
ridge = Ridge().fit(limbs, height)


delay = 0.01


def slow(rows):
    time.sleep(delay)
    return linear.predict(rows)


def endless(**options):
    """A run that outlasts any test."""
    options = {"scoring": "accuracy", "n_repeats": 10_000, "engine": "plain"} | options
    return permview.explain(slow, X, y, **options)


def named(names, **options):
    """A regression on columns of these names, each with less effect than the one before."""
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(200, len(names)))
    slopes = 1 / np.arange(1, len(names) + 1)
    target = rows @ slopes + rng.normal(0, 0.1, 200)
    model = Ridge().fit(rows, target)
    model.coef_ = slopes
    return permview.explain(model, rows, target, feature_names=names, n_repeats=3, **options)


def repeats(widget):
    return int(pd.notna(widget.snapshot.importances).sum(axis=1).min())
