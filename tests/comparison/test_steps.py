"""Each result against the one before, and how the differences are shown."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import permview

RNG = np.random.default_rng(1)
X = pd.DataFrame(RNG.normal(size=(600, 4)), columns=list("abcd"))
Y = 2 * X.a + X.b + RNG.normal(size=600)


def step(X):
    model = LinearRegression().fit(X[:300], Y[:300])
    return permview.importance(model, X[300:], Y[300:], scoring="neg_mean_squared_error")


@pytest.fixture(scope="module")
def results():
    return {name: step(X.loc[:, :name]) for name in X}


@pytest.fixture
def compare():
    made = []
    yield lambda **results: made.append(permview.compare(**results)) or made[-1]
    for each in made:
        each.close()


@pytest.mark.parametrize(
    ("against", "others"), [("previous", "aabc"), ("c", "cccc"), (None, "aaaa")]
)
def test_a_row_is_that_of_comparing_just_the_two(compare, results, against, others):
    rows = compare(**results).scores(against=against).set_index("label")
    for label, other in zip(results, others, strict=True):
        if label == other:
            assert rows.verdict[label] == "reference"
        else:
            two = compare(**{other: results[other], label: results[label]}).scores()
            pd.testing.assert_series_equal(rows.loc[label], two.set_index("label").loc[label])
            gain = results[label].baseline - results[other].baseline
            assert rows.difference[label] == pytest.approx(gain)


@pytest.mark.parametrize("against", ["e", "", 1, ["a"]])
def test_an_unknown_reference_is_refused(compare, results, against):
    with pytest.raises(ValueError, match=r"'previous' or a label \('a', 'b', 'c', 'd'\)"):
        compare(**results).scores(against=against)


def test_only_a_clear_step_is_called_better(compare, results):
    comparison = compare(**results)
    said = "Each against the step before it: “b” is better; “c” and “d” are not clearly different."
    assert repr(comparison).startswith(said) and said in comparison.to_html()
    steps = comparison._state["picture"]["params"]["steps"]
    assert [[each["clear"] for each in step["changes"]] for step in steps[1:]] == [
        [True, True],
        [False, True],
        [False, True],
    ]
    errors = -np.array([each.baseline for each in results.values()])
    places = np.array([step["place"] for step in steps])
    assert np.corrcoef(errors, places)[0, 1] == pytest.approx(1)


@pytest.mark.parametrize("labels", ["ab", "abcd"])
def test_a_report_gives_a_fall_in_a_loss_with_one_sign(compare, results, labels):
    page = compare(**{label: results[label] for label in labels}).to_html()
    size = re.escape(f"{results['b'].baseline - results['a'].baseline:.3f}")
    assert set(re.findall(rf"[> ]([+−-]?){size}", page.partition("<script>")[0])) == {"−"}


def test_a_finding_of_several_results_shows_once(compare, results):
    leaky = step(X.assign(answer=Y))
    (leak,) = [each.message for each in leaky.findings if each.kind == "leak"]
    comparison = compare(first=results["b"], second=leaky, third=leaky)
    shown = [each["message"] for each in comparison._state["findings"] if leak in each["message"]]
    assert shown == [f"In “third” (also in “second”): {leak}"]
    assert shown[0] in repr(comparison)
