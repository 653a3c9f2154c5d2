"""`permview.eli5` against eli5 itself, and the published breast cancer figures."""

import colorsys
import json
import pickle
import re
from pathlib import Path

import eli5 as real
import numpy as np
import pandas as pd
import pytest
from eli5.permutation_importance import get_score_importances, iter_shuffled
from sklearn.cluster import KMeans
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import RFE
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, train_test_split
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import scale
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import shuffle

import permview
from permview import eli5

X, y = shuffle(*load_wine(return_X_y=True), random_state=0)
X = scale(X)
NAMES = load_wine().feature_names
MODELS = [
    DecisionTreeClassifier(max_depth=3, random_state=0).fit(X[::2], y[::2]),
    RandomForestClassifier(3, random_state=0).fit(X[::2], y[::2]),
    LogisticRegression().fit(X[::2], y[::2]),
    LinearRegression().fit(X[::2], y[::2]),
]
TREE, FOREST, LOGISTIC, LINEAR = MODELS
BINARY = LogisticRegression().fit(X, np.where(y == 1, "yes", "no"))


def test_the_published_breast_cancer_figures():
    data = load_breast_cancer(return_X_y=True, as_frame=True)
    X_train, X_test, y_train, y_test = train_test_split(*data, random_state=42)
    tree = DecisionTreeClassifier(max_depth=5, random_state=42).fit(X_train, y_train)
    published = pd.read_csv(Path(__file__).parents[1] / "breast_cancer_tree.csv", index_col=0)
    once = permview.importance(
        tree,
        X_test,
        y_test,
        scoring=None,
        kind="relative",
        n_repeats=1,
        shuffle=lambda n_rows, _: np.random.RandomState(42).permutation(n_rows),
    )
    measured = eli5.PermutationImportance(tree, random_state=42).fit(X_test, y_test)
    ours = {
        "weight": permview.weights(tree).set_index("feature")["weight"],
        "relative_drop": once.to_frame().set_index("feature")["importance"],
        "eli5_permutation": eli5.explain_weights_df(measured).set_index("feature")["weight"],
    }
    for column, values in ours.items():
        expected = published[column].reindex(X_test.columns, fill_value=0)
        np.testing.assert_allclose(values[X_test.columns], expected, rtol=0, atol=5e-7)


@pytest.mark.parametrize("cv", ["prefit", None, 3, GroupKFold(2)], ids=str)
@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_permutation_importance_has_eli5s_numbers(model, cv):
    groups = np.arange(len(y)) % 5 if isinstance(cv, GroupKFold) else None
    ours, theirs = (
        library.sklearn.PermutationImportance(model, n_iter=2, random_state=1, cv=cv)
        for library in (eli5, real)
    )
    ours.fit(X, y, groups)
    theirs.fit(X, y, groups)
    for name in ("results_", "scores_", "feature_importances_", "feature_importances_std_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-10)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))


def test_a_second_fit_and_a_pickle_give_the_same_numbers():
    measured = eli5.PermutationImportance(TREE, random_state=0)
    first = measured.fit(X, y).feature_importances_
    stored = pickle.dumps(measured)
    assert b"permview._" not in stored
    np.testing.assert_array_equal(pickle.loads(stored).fit(X, y).feature_importances_, first)


@pytest.mark.parametrize("columns", [None, [12, 6], [-1, slice(2, 5)]])
def test_get_score_importances(columns):
    options = {"n_iter": 3, "columns_to_shuffle": columns, "random_state": 4}
    base, drops = eli5.permutation_importance.get_score_importances(LINEAR.score, X, y, **options)
    their_base, their_drops = get_score_importances(LINEAR.score, X, y, **options)
    assert base == their_base
    np.testing.assert_allclose(drops, their_drops)


EXPLAINED = [
    (TREE, {"top": 2}),
    (FOREST, {"top": 5}),
    (FOREST, {"top": 2, "feature_re": "^a|pro"}),
    (LOGISTIC, {}),
    (LOGISTIC, {"top": 4, "target_names": ["a", "b", "c"]}),
    (LOGISTIC, {"top": (2, 1), "targets": [2, 0], "target_names": {2: "last"}}),
    (LINEAR, {"top": 6, "feature_filter": lambda name: name != "<BIAS>"}),
    (LINEAR, {"top": None}),
    (LINEAR, {"top": [1, 2]}),
    (BINARY, {"top": 5, "target_names": ["NO", "YES"]}),
]


def rows_of(text):
    lines = (" ".join(line.split()) for line in text.splitlines())
    rows = [line for line in lines if re.match(r"[-+]?\d+\.\d{3}|…", line)]
    return sorted(rows, key=lambda row: "…" in row)  # eli5 can put these above the table's head


@pytest.mark.parametrize(("model", "options"), EXPLAINED)
def test_frames_and_text_equal_eli5s(model, options):
    ours, theirs = (
        library.explain_weights(model, feature_names=NAMES, **options) for library in (eli5, real)
    )
    pd.testing.assert_frame_equal(
        eli5.format_as_dataframe(ours), real.format_as_dataframe(theirs), check_dtype=False
    )
    assert rows_of(eli5.format_as_text(ours)) == rows_of(real.format_as_text(theirs)) != []


def test_the_other_of_two_classes_has_the_opposite_weights():
    no, yes = (eli5.explain_weights_df(BINARY, targets=[label]) for label in ("no", "yes"))
    assert no["feature"].tolist() == yes["feature"].tolist()[::-1]
    np.testing.assert_array_equal(no["weight"], -yes["weight"][::-1])


def test_the_usual_tutorial_shows_eli5s_table():
    tables = []
    for library in (eli5, real):
        measured = library.sklearn.PermutationImportance(LINEAR, random_state=1).fit(X, y)
        html = library.show_weights(measured, feature_names=NAMES).data
        cells = re.sub(r"<[^>]*>", " ", html.replace("&plusmn;", "±"))
        rows = re.findall(r"(-?\d\.\d{4})\s+±\s+(\S+)\s+(\S+)", cells)
        tables.append((rows, html))
    (our_rows, our_html), (their_rows, their_html) = tables
    assert our_rows == their_rows
    assert len(our_rows) == len(NAMES)
    ours = [list(bytes.fromhex(code)) for code in re.findall(r"color:#(\w{6})", our_html)]
    shades = re.findall(r"hsl\((\d+), 100.00%, ([\d.]+)%\)", their_html)
    theirs = [colorsys.hls_to_rgb(int(hue) / 360, float(light) / 100, 1) for hue, light in shades]
    np.testing.assert_allclose(ours, 255 * np.array(theirs), atol=0.6)


def test_a_vectoriser_names_the_words():
    vec = CountVectorizer()
    model = LogisticRegression().fit(vec.fit_transform(["good", "bad", "good fun"]), [1, 0, 1])
    ours, theirs = (library.explain_weights_df(model, vec=vec) for library in (eli5, real))
    pd.testing.assert_frame_equal(ours, theirs, check_dtype=False)


def test_names_stay_text():
    names = ["<img src=x>\n", *NAMES[1:]]
    explanation = eli5.explain_weights(BINARY, feature_names=names, target_names=["a", "<b>"])
    html = eli5.format_as_html(explanation)
    assert "&lt;img src=x&gt;" in html
    assert "<img" not in html
    assert "<b>" not in html
    assert r"<img src=x>\n" in eli5.format_as_text(explanation)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (TREE, {"top": (1, 1)}, "only for a linear model"),
        (LOGISTIC, {"targets": [7]}, "has no 7"),
        (LOGISTIC, {"target_names": ["a"]}, "1 names, but the model has 3"),
    ],
)
def test_bad_options_are_refused(model, options, message):
    with pytest.raises(ValueError, match=message):
        eli5.explain_weights(model, **options)


WEIGHTS = np.random.default_rng(0).uniform(0.1, 9, len(y))


def both(model, labels=y, fit=None, **options):
    """Ours and eli5's, fitted alike."""
    options = {"n_iter": 2, "random_state": 0} | options
    kinds = (eli5.sklearn.PermutationImportance, real.sklearn.PermutationImportance)
    return [kind(model, **options).fit(X, labels, **fit or {}) for kind in kinds]


def assert_same_numbers(ours, theirs):
    np.testing.assert_allclose(ours.results_, theirs.results_, atol=1e-9)
    np.testing.assert_allclose(ours.scores_, theirs.scores_, atol=1e-9)


@pytest.mark.parametrize("cv", [None, 2])
@pytest.mark.parametrize(
    "model",
    [
        Ridge(),
        GridSearchCV(Ridge(), {"alpha": [1, 50]}, cv=2),
        TransformedTargetRegressor(),
        RFE(Ridge(), step=7),
    ],
    ids=lambda model: type(model).__name__,
)
def test_weights_weigh_only_the_training(model, cv):
    assert_same_numbers(*both(model, cv=cv, fit={"sample_weight": WEIGHTS}))


def test_weights_that_no_training_takes_weigh_the_scores():
    prefit = eli5.PermutationImportance(LINEAR).fit(X, y, sample_weight=WEIGHTS)
    assert prefit.scores_[0] == pytest.approx(LINEAR.score(X, y, WEIGHTS))
    train, test = next(KFold(2).split(X))
    folds = eli5.PermutationImportance(KNeighborsRegressor(), cv=[(train, test)])
    expected = KNeighborsRegressor().fit(X[train], y[train]).score(X[test], y[test], WEIGHTS[test])
    assert folds.fit(X, y, sample_weight=WEIGHTS).scores_[0] == pytest.approx(expected)


@pytest.mark.parametrize("refit", [True, False])
@pytest.mark.parametrize("cv", ["prefit", None, 2])
def test_the_wrapped_estimator_is_eli5s(cv, refit):
    ours, theirs = both(LOGISTIC, cv=cv, refit=refit, scoring="neg_log_loss")
    assert_same_numbers(ours, theirs)
    assert (ours.wrapped_estimator_ is LOGISTIC) == (theirs.wrapped_estimator_ is LOGISTIC)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))
    assert ours.score(X, y, WEIGHTS) == theirs.score(X, y, WEIGHTS)
    assert ours.scorer_(LOGISTIC, X, y) == theirs.scorer_(LOGISTIC, X, y)
    assert ours.caveats_ in eli5.explain_weights(ours).description
    assert {name for name in dir(theirs) if name[0] != "_"} <= set(dir(ours))


def test_estimator_is_there_where_eli5_has_none():
    assert eli5.PermutationImportance(LINEAR).fit(X, y).estimator_ is LINEAR
    measured = eli5.PermutationImportance(Ridge(), cv=None, refit=False).fit(X, y)
    np.testing.assert_allclose(measured.predict(X), Ridge().fit(X, y).predict(X))


@pytest.mark.parametrize("cv", ["prefit", None])
def test_a_model_that_needs_no_labels(cv):
    ours, theirs = both(KMeans(3, random_state=0).fit(X), None, cv=cv)
    assert_same_numbers(ours, theirs)
    assert ours.score(X) == pytest.approx(theirs.score(X))


def test_folds_without_labels():
    model = KMeans(3, random_state=0)
    ours = eli5.PermutationImportance(model, n_iter=2, random_state=0, cv=2).fit(X, None)
    assert_same_numbers(ours, both(model, np.zeros(len(X)), cv=2)[1])


@pytest.mark.parametrize("unused", [{"groups": y}, {"epochs": 3}])
def test_unused_arguments_of_fit_only_warn(unused):
    with pytest.warns(UserWarning, match=f"ignored.*{next(iter(unused))}"):
        assert_same_numbers(*both(LINEAR, fit=unused))


def test_a_misspelt_cv_is_refused_at_once():
    with pytest.raises(ValueError, match="not 'prefitted'"):
        eli5.PermutationImportance(LINEAR, cv="prefitted")


@pytest.mark.parametrize("pre_shuffle", [False, True])
@pytest.mark.parametrize("columns", [None, [4, -1, 4], [slice(1, 3)]])
def test_iter_shuffled(columns, pre_shuffle):
    theirs = [each.copy() for each in iter_shuffled(X, columns, pre_shuffle, 3)]
    for data in (X, pd.DataFrame(X)):
        ours = list(eli5.permutation_importance.iter_shuffled(data, columns, pre_shuffle, 3))
        np.testing.assert_array_equal(ours, theirs)


def test_a_list_of_columns_moves_together():
    (ours,) = eli5.permutation_importance.iter_shuffled(X, [(0, 5)], random_state=3)
    np.testing.assert_array_equal(ours, next(iter_shuffled(X, [[0, 5]], True, 3)))


def as_json(library, explanation):
    text = json.dumps(library.format_as_dict(explanation))
    found = json.loads(text, parse_float=lambda number: round(float(number), 9))
    # The description is in our own words, and we draw no trees.
    return found | {"description": bool(found["description"]), "decision_tree": None}


@pytest.mark.parametrize(("model", "options"), EXPLAINED)
def test_an_explanation_has_eli5s_attributes(model, options):
    ours, theirs = (
        as_json(library, library.explain_weights(model, feature_names=NAMES, **options))
        for library in (eli5, real)
    )
    assert ours == theirs


@pytest.mark.parametrize("names", [NAMES, dict(reversed(list(enumerate(NAMES))))])
def test_permutation_importance_is_explained_as_in_eli5(names):
    measured = dict(zip((eli5, real), both(LINEAR), strict=True))
    ours, theirs = (
        lib.explain_weights(measured[lib], top=5, feature_names=names) for lib in measured
    )
    assert as_json(eli5, ours) == as_json(real, theirs)
    pd.testing.assert_frame_equal(
        eli5.format_as_dataframe(ours.feature_importances),
        real.format_as_dataframe(theirs.feature_importances),
    )


@pytest.mark.parametrize("model", [FOREST, LOGISTIC])
def test_dicts_of_frames(model):
    ours, theirs = (lib.formatters.as_dataframe.explain_weights_dfs(model) for lib in (eli5, real))
    assert {key: ours[key].shape for key in ours} == {key: theirs[key].shape for key in theirs}


def test_show_chooses_the_parts():
    fields = eli5.formatters.fields
    for name in fields.__all__:
        assert getattr(fields, name) == getattr(real.formatters.fields, name)
    explanation = eli5.explain_weights(LINEAR)
    assert eli5.format_as_text(explanation, ["method"]) == "Explained as: linear model"
    assert "Explained as" not in eli5.show_weights(LINEAR).data
    html = eli5.show_weights(LINEAR, show=fields.INFO, include_styles=False, top=3).data
    assert "Explained as" in html
    assert "<table" not in html
    assert "flex-flow:column" in eli5.format_as_html(explanation, horizontal_layout=False)


@pytest.mark.parametrize("highlight", [None, True, False])
@pytest.mark.parametrize("name", ["a b", " a"])
def test_spaces_are_marked_as_in_eli5(name, highlight):
    names = [name, *NAMES[1:]]
    ours, theirs = (
        lib.format_as_text(
            lib.explain_weights(LINEAR, feature_names=names), highlight_spaces=highlight
        )
        for lib in (eli5, real)
    )
    assert rows_of(ours) == rows_of(theirs)
    html = eli5.show_weights(LINEAR, feature_names=names, highlight_spaces=highlight).data
    assert ("<span" in html) == ("░" in theirs)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_a_table_says_what_follows_the_plus_or_minus(model):
    explanation = eli5.explain_weights(model)
    for shown in (repr(explanation), explanation._repr_html_(), eli5.show_weights(model).data):
        assert ("two standard deviations" in shown) == (model is FOREST)


def test_a_description_stays_text():
    explanation = eli5.explain_weights(TREE)
    explanation.description = explanation.method = "<img src=x>"
    assert "<img" not in eli5.format_as_html(explanation)


def test_a_pickle_that_holds_only_tables_still_opens():
    rows = pd.DataFrame({"feature": ["a", "b"], "weight": [0.5, -0.25], "std": [0.125, 0.0]})

    class OldBlock:
        def __reduce__(self):
            return pickle.loads(b"cpermview.eli5._formats\nBlock\n."), (None, rows, 3, 0)

    state = pickle.dumps({"_label": "permutation", "_blocks": (OldBlock(),)}, protocol=2)
    # Make an empty Explanation under its old name, then give it the state.
    opened = pickle.loads(b"cpermview.eli5._formats\nExplanation\n)\x81" + state[2:-1] + b"b.")
    pd.testing.assert_frame_equal(eli5.format_as_dataframe(opened), rows)
    assert opened.feature_importances.remaining == 3
    assert repr(pickle.loads(pickle.dumps(opened))) == repr(opened)
