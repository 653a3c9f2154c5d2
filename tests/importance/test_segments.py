"""``by=``: the usual shuffles, scored within each segment."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import cohen_kappa_score, get_scorer

import permview
from tests import naive
from tests.samples import assert_same, kinds, numbers

X, Y = numbers(n=150)
REGION = np.array(["north", "south", "south"])[np.arange(150) % 3]
MODEL = Ridge().fit(X, Y)
WEIGHTS = 1.0 + np.arange(150) % 4


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["", "weighted"])
@pytest.mark.parametrize(
    "scoring",
    ["r2", "neg_root_mean_squared_error", "neg_median_absolute_error", "roc_auc_ovr", "f1_macro"],
)
def test_each_segment_equals_a_naive_loop(scoring, weights):
    y = Y if scoring[0] == "n" or scoring == "r2" else numbers("multiclass", n=150)[1]
    model = MODEL if y is Y else RandomForestClassifier(5, random_state=0).fit(X[::2], y[::2])
    options = {"scoring": scoring, "n_repeats": 2, "sample_weight": weights}
    result = permview.importance(model, X, y, by=REGION, **options)
    assert_same(result, permview.importance(model, X, y, **options))
    assert list(result.segments) == ["north", "south"]
    for label, segment in result.segments.items():
        own = label == REGION
        weight = None if weights is None else weights[own]

        def score(table, own=own, weight=weight):
            return get_scorer(scoring)(model, table[own], y[own], sample_weight=weight)

        np.testing.assert_allclose(segment.importances, naive.importances(score, X, 2), atol=1e-9)
        assert segment.baseline == pytest.approx(score(X))
        assert f"{label}: " in repr(result) and f"on {own.sum()} rows" in repr(result)


@pytest.mark.parametrize(
    "options",
    [
        {"n_repeats": "exact"},
        {"method": permview.Shapley(), "per_row": True},
        {"method": permview.Multipass()},
        {"method": permview.DropColumn(X, Y), "n_repeats": "auto"},
        {"clusters": np.arange(150) // 5, "n_jobs": 2, "engine": "batched"},
        {"shuffle": permview.Blocks(5)},
        {"scoring": lambda model, X, y: -np.mean((model.predict(X + 0) - y) ** 2)},
        {"scoring": "prediction"},
        {"cv": 5, "per_row": True},
    ],
    ids=lambda options: ", ".join(options),
)
def test_the_segments_of_a_mean_add_up_to_it(options):
    options = {"scoring": "neg_mean_squared_error", "n_repeats": 3} | options
    result = permview.importance(MODEL, X, Y, by=REGION, **options)
    north, south = pickle.loads(pickle.dumps(result)).segments.values()
    mixed = (north.importances_mean + 2 * south.importances_mean) / 3
    slack = 0.1 if "cv" in options else 1e-9  # a fold has more of one segment or the other
    np.testing.assert_allclose(mixed, result.importances_mean, rtol=slack, atol=slack / 10)
    widths = [(each.high - each.low)[0] for each in (north.to_frame(), result.to_frame())]
    assert widths[0] > widths[1] > 0
    if options.get("per_row"):
        pd.testing.assert_frame_equal(north.per_row, result.per_row[::3].reset_index(drop=True))


def test_a_column_that_the_model_lacks_is_set_aside():
    frame = pd.DataFrame(X, columns=list("abcd"))
    result = permview.importance(Ridge().fit(frame, Y), frame.assign(at=REGION), Y, by="at")
    assert result.feature_names == list("abcd") and len(result.segments) == 2
    assert (
        f"north: R² {result.segments['north'].baseline:.3f} on 50 rows</summary>"
        in result.to_html()
    )
    [rows] = result.chart().to_dict()["datasets"].values()
    assert [bar["note"] for bar in rows[0]["bars"]] == ["north", "south"]


@pytest.mark.parametrize(
    ("by", "labels"),
    [
        (np.arange(150) % 2, [0, 1]),
        (np.arange(150.0), ["under 37.5", "37.5 to 74.5", "74.5 to 111.5", "over 111.5"]),
        (np.arange(150) // 5, ["0 to 7", "8 to 14", "15 to 22", "23 to 29"]),
        (
            np.arange(150) * 1001 + 123_456_789,
            [
                "under 123,494,000",
                "123,494,000 to 123,531,000",
                "123,531,000 to 123,568,000",
                "over 123,568,000",
            ],
        ),
        (np.where(np.arange(150) < 30, None, REGION), ["north", "south", "missing"]),
        (pd.Categorical(REGION, ["south", "north", "unused"]), ["south", "north"]),
        (np.arange(150).clip(max=8) % 8, [0, "other"]),
    ],
)
def test_labels(by, labels):
    assert list(permview.importance(MODEL, X, Y, by=by, n_repeats=1).segments) == labels


DAYS = pd.date_range("2024-01-01", periods=150)


@pytest.mark.parametrize(
    ("by", "label"),
    [
        (DAYS, "before 2024-02-08"),
        (DAYS.tz_localize("Europe/Oslo"), "before 2024-02-08"),
        (DAYS.date, "before 2024-02-08"),
        (DAYS.to_period(), "before 2024-02-08"),
        (DAYS - DAYS[0], "before 38 days"),
        (pd.date_range("2024", periods=150, freq="61s").time, "before 00:38:00"),
    ],
)
def test_dates_are_cut_into_bands(by, label):
    first, *others = permview.importance(MODEL, X, Y, by=by, n_repeats=1).segments
    assert first == label and len(others) == 3


@pytest.mark.parametrize("n_rare", [1, 3, 10])
def test_no_label_or_score_is_one_rows(n_rare):
    by = [*(f"private {row}" for row in range(n_rare)), *REGION[n_rare:]]
    result = permview.importance(MODEL, X, Y, by=by, n_repeats=1)
    assert list(result.segments) == ["north", "south", *["other"] * (n_rare > 5)]
    assert "small_segments" in kinds(result) and b"private" not in pickle.dumps(result)


def test_tiny_and_unscorable_segments_are_told():
    tiny = permview.importance(MODEL, X, Y, by=np.arange(150) < 5)
    assert "small_segments" in kinds(tiny) and "helps" not in set(
        tiny.segments[True].to_frame().verdict
    )
    y = Y > 0
    by = np.where(y & (X[:, 2] > 0), "one class", REGION)
    scoring = ["roc_auc", permview.Metric(cohen_kappa_score)]
    result = permview.importance(
        LogisticRegression().fit(X, y), X, y, by=by, scoring=scoring, n_repeats=1
    )
    assert list(result["roc_auc"].segments) == ["north", "south"]
    assert "Segment 'one class' is left out" in result.findings[0].message


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"by": REGION[1:]}, "one label for each"),
        ({"by": np.zeros(150)}, "two or more segments"),
        ({"by": np.arange(150).astype(str)}, "the largest with 1 rows"),
        ({"by": REGION, "max_samples": 50}, "Leave out max_samples"),
    ],
)
def test_bad_segments(options, cause):
    with pytest.raises(ValueError, match=cause):
        permview.importance(MODEL, X, Y, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"scoring": "r2"},
        {"scoring": "explained_variance"},
        {"scoring": "d2_absolute_error_score"},
        {"scoring": "neg_root_mean_squared_error"},
        {"scoring": "neg_mean_absolute_error"},
        {"scoring": "neg_mean_squared_error", "kind": "ratio"},
        {"scoring": "r2", "kind": "relative"},
    ],
    ids=lambda options: " ".join(options.values()),
)
def test_segments_differ_by_their_effects_and_not_their_noise(options):
    rng = np.random.default_rng(0)
    X, noise, by = rng.normal(size=(2000, 2)), rng.normal(size=2000), np.arange(2000) % 2

    def differing(slope, spread):
        def model(X):
            return np.where(X[:, 2], 2, slope) * X[:, 0] + X[:, 1]

        table = np.column_stack([X, by])
        result = permview.importance(
            model,
            table,
            model(table) + noise * np.where(by, 1, spread),
            by=by,
            features=[0, 1],
            n_repeats=5,
            **options,
        )
        return [each.features for each in result.findings if each.kind == "segments_differ"]

    assert differing(slope=2, spread=3) == []
    assert differing(slope=0.5, spread=1) == [("x0",)]


def test_a_segment_of_one_class_is_on_the_scale_of_all_rows():
    X, y = numbers("binary")
    model = LogisticRegression().fit(X, y)
    result = permview.importance(model, X, y, by=y, n_repeats=2)

    def score(X):
        return 1 - np.mean((1 - model.predict_proba(X)[y == 1, 1]) ** 2) / y.var()

    assert result.segments[1].baseline == pytest.approx(score(X))
    np.testing.assert_allclose(result.segments[1].importances, naive.importances(score, X, 2))


@pytest.mark.parametrize("as_periods", [False, True])
def test_no_band_is_named_by_one_rows_date(as_periods):
    days = pd.date_range("1950", periods=150, freq="97D")
    by = days.to_period("D") if as_periods else days
    names = " ".join(permview.importance(MODEL, X, Y, by=by, n_repeats=2).segments)
    assert names.startswith("before 19") and not any(f"{day:%F}" in names for day in days)


def test_a_segment_of_one_class_among_others_is_told():
    X, y = numbers("binary")
    model = LogisticRegression().fit(X, y)
    for by, n_findings in ((np.where((y == 1) & (X[:, 1] > 0), "all", "mixed"), 1), (y, 0)):
        findings = permview.importance(model, X, y, by=by, n_repeats=2).findings
        assert sum(each.kind == "one_class" for each in findings) == n_findings
