"""Pairs, segments, folds and a comparison's verdict, as a person sees them."""

from playwright.sync_api import expect

SET_UP = """
import numpy as np, pandas as pd, permview
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge

values, price = make_friedman1(900, 8, noise=1, random_state=0)
names = "area quality age distance rooms floor <b>noise</b> view".split()
houses = pd.DataFrame(values, columns=names)
region = np.array(["north", "south", "coast"])[np.arange(900) % 3]
price = price + 12 * houses.view * (region == "coast")
booster = HistGradientBoostingRegressor(max_iter=40).fit(houses[:450], price[:450])
held_out = booster, houses[450:], price[450:]
"""
PAIRS = "permview.explain(booster, houses[450:], method=permview.Interactions(top=6), top=6)"
SEGMENTS = "permview.explain(*held_out, by=region[450:], top=6)"
FOLDS = "permview.explain(Ridge(), houses, price, cv=4)"
COMPARISON = """
before, after = (permview.importance(Ridge(), X, price, cv=4) for X in (houses.iloc[:, :4], houses))
permview.compare(before=before, after=after)
"""


def test_each_view_opens(lab):
    lab.python(SET_UP)
    pairs = lab.show(PAIRS).reaches("done")
    expect(pairs.marks("heat")).to_have_count(30)
    pairs.row("area × quality").click()
    expect(pairs.root).to_contain_text("Main partners of area: quality")
    lab.clear()

    segments = lab.show(SEGMENTS).reaches("done")
    expect(segments.marks("bars")).to_have_count(6 * 3)
    expect(segments.root).to_contain_text('"view" matters more for "coast"')
    expect(segments.root).to_contain_text("on 150 rows")
    lab.clear()

    expect(lab.show(FOLDS).reaches("done").marks("folds")).to_have_count(8 * 4)
    lab.clear()

    expect(lab.show(COMPARISON).root).to_contain_text("“after” is better than “before”: R² +0.")
