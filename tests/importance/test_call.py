"""The call that "Copy Python call" gives, run as a user would run it."""

import runpy
import textwrap

import ipywidgets
import numpy as np
import pytest

SETUP = """
import numpy as np
import permview
import permview as pv
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer, mean_absolute_error

X, y = permview.datasets.make_limbs(200)
fitted = Ridge().fit(X[:100], y[:100])
X_test, y_test = X[100:], y[100:]
"""


@pytest.fixture
def run(tmp_path):
    """Runs code that makes ``w``. Gives the call that it offers, and the code's variables."""

    def run(code):
        path = tmp_path / "cell.py"
        ending = "\nw.result(); call = w._obey({'type': 'call'})['call']"
        path.write_text(SETUP + textwrap.dedent(code) + ending)
        scope = runpy.run_path(path)
        return scope["call"], scope

    yield run
    ipywidgets.Widget.close_all()


@pytest.mark.parametrize(
    "code",
    [
        "w = permview.explain(fitted, X_test, y_test, n_repeats=3); w.more(2)",
        "w = pv.explain(fitted, y=y[100:], X=X[100:], shuffle=pv.Blocks(5)); w.more(2)",
        "w = pv.explain(lambda X: fitted.predict(X), X_test, scoring='prediction', n_repeats=2)",
        "w = pv.explain(fitted, X_test, y_test, scoring=make_scorer(mean_absolute_error))",
        "w = pv.explain(fitted, X, y); X.describe(); X['noise'].mean(); fitted.predict(X)",
        "w = pv.explain(fitted, X, y); w.more(2); w.result()\n"
        "w._obey({'type': 'regroup', 'features': ['noise', 'left_arm']})",
        "w = pv.explain(Ridge(), X, y, cv=2, sample_weight=np.arange(200.0)); w.more(1)",
        "w = pv.explain(fitted, X_test, y_test, method=pv.DropColumn(X[:100], y[:100]))",
    ],
)
def test_the_call_gives_the_same_numbers(run, code):
    call, scope = run(code)
    *lines, last = call.splitlines()
    exec("\n".join(lines), scope)
    again = eval(last, scope).result()
    np.testing.assert_array_equal(again.importances, scope["w"].result().importances)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (
            "w = pv.explain(fitted, X_test, y_test); X_test = X",
            "pv.explain(fitted, <X>, y_test)",
        ),
        (
            "w = pv.explain(*(fitted, X, y), **{'sample_weight': y, 'kind': 'relative'})",
            "pv.explain(<model>, <X>, <y>, kind='relative', sample_weight=<sample_weight>)",
        ),
        (
            "w = pv.explain(fitted, X_test, y_test); fitted.fit(X, y); y_test.iloc[7] = 0",
            "pv.explain(<model>, X_test, <y>)",
        ),
        (
            "def f(X): return fitted.predict(X)\n"
            "w = pv.explain(f, X, y, scoring='r2'); fitted.fit(X, y)",
            "pv.explain(<model>, X, y, scoring='r2')",
        ),
        (
            "rng = np.random.RandomState(0)\n"
            "w = pv.explain(fitted, X.sample(200, random_state=rng), y, random_state=rng)",
            "pv.explain(fitted, <X>, y, random_state=<random_state>)",
        ),
        (
            "given = {'by': ['a', 'b'] * 100, 'fit_params': {'sample_weight': [1.5] * 200}}\n"
            "w = pv.explain(Ridge(), X, y, cv=2, **given)",
            "pv.explain(Ridge(), X, y, cv=2, by=<by>, fit_params=<fit_params>)",
        ),
        (
            """
            def look(X, y):
                return pv.explain(fitted, X, y, shuffle=pv.Blocks(5))
            w = look(X_test, y_test)
            """,
            "permview.explain(<model>, <X>, <y>, shuffle=permview.Blocks(5))",
        ),
    ],
)
def test_what_cannot_be_named_is_a_placeholder_that_cannot_run(run, code, expected):
    call, _ = run(code)
    assert call == expected
    with pytest.raises(SyntaxError):
        compile(call, "cell", "exec")
