"""Whatever any release pickled opens whole. Never rewrite a file here: add one."""

import pickle
import pickletools
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.linear_model import Ridge

import permview
from permview._importance import stored as _stored

HERE = Path(__file__).parent


def stored(number):
    return pickle.loads((HERE / f"format-{number}.pickle").read_bytes())


@pytest.mark.parametrize("number", [1, 2])
def test_each_format_opens_whole(number):
    results = stored(number)
    frames = [result.to_frame().assign(case=name) for name, result in results.items()]
    expected = pd.read_csv(HERE / f"format-{number}.csv")
    pd.testing.assert_frame_equal(pd.concat(frames, ignore_index=True), expected, check_dtype=False)
    assert results["rows"].per_row.shape == (30, 3)
    assert [finding.kind for finding in results["rows"].findings] == ["index_order", "more_rows"]
    assert len(results["folds"].folds) == 2
    for result in results.values():
        assert result.feature_names[0] in repr(result)
        assert result.chart().to_dict()


@pytest.fixture
def objects():
    """One of each public class, pickled by release c2dfff3, with the numbers that they gave."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InconsistentVersionWarning)
        return pickle.loads((HERE / "objects-1.pickle").read_bytes())


@pytest.mark.parametrize("again", [False, True], ids=["as released", "pickled again"])
def test_released_objects_give_the_same_numbers(objects, again):
    objects = pickle.loads(pickle.dumps(objects)) if again else objects
    X, y = objects["X"], objects["y"]
    model = objects["eli5 estimator"].estimator
    for name, options in objects["options"].items():
        repeats = {} if "DropColumn" in name else {"n_repeats": 2}
        result = permview.importance(model, X, y, **options, **repeats)
        expected = objects["importances"][name]
        if name == "Conditional":  # its sampler was corrected
            expected = permview.importance(model, X, y, shuffle=permview.Conditional(), **repeats)
        np.testing.assert_allclose(
            result.importances, getattr(expected, "importances", expected), atol=1e-12
        )
    theirs, ours = objects["eli5 estimator"], objects["estimator"]
    stored = theirs.result_.importances
    np.testing.assert_allclose(theirs.fit(X, y).result_.importances, stored, atol=1e-12)
    np.testing.assert_array_equal(ours.result_.importances.T, ours.results_)
    options = {"cv": ours.cv, "n_repeats": ours.n_iter, "random_state": ours.random_state}
    corrected = permview.importance(
        ours.estimator, X, y, scoring=ours.scoring, **options
    ).importances
    np.testing.assert_allclose(ours.fit(X, y).result_.importances, corrected, atol=1e-12)
    assert "x0" in permview.eli5.format_as_text(objects["explanation"])
    finding = objects["finding"]
    assert finding == permview.Finding("perfect_baseline", (), finding.message)
    assert finding.message.startswith("The model scores perfectly here.")


def test_the_second_releases_objects_open_and_work():
    """Pickled by release 4c4ce5f."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InconsistentVersionWarning)
        objects = pickle.loads((HERE / "objects-2.pickle").read_bytes())
    frame, y = pd.DataFrame(objects["X"], columns=list("abc")), objects["y"]
    for name, options in objects["options"].items():
        X = objects["X"] if name == "DropColumn" else frame
        result = permview.importance(Ridge().fit(X, y), X, y, **options)
        np.testing.assert_allclose(result.importances, objects["importances"][name], atol=1e-12)
    selector = objects["selector"]
    assert list(selector.transform(frame)) == selector.result_.features == ["a", "b"]
    assert list(selector.fit(frame, y).get_feature_names_out()) == ["a", "b"]
    assert objects["estimator"].score(frame, y) > 0.9
    assert "<table" in objects["estimator"].result_.to_html()
    assert len(objects["segments"].to_frame(segments=True)) == 9


def test_a_released_pickle_opens_before_permview_is_imported():
    # What a released DropColumn and Finding name.
    classes = "_data.arrays\nArrayTable", "_data.frames\nPandasTable", "_record\nFinding"
    loads = [f"pickle.loads({f'cpermview.{name}{chr(10)}.'.encode()!r})" for name in classes]
    subprocess.run([sys.executable, "-c", "; ".join(["import pickle", *loads])], check=True)


def test_a_pickle_names_nothing_private(objects):
    written = pickle.dumps([stored(2), objects])
    words = {word for _, word, _ in pickletools.genops(written) if isinstance(word, str)}
    assert not [word for word in words if word.startswith("permview") and "._" in word]


def test_a_newer_format_asks_for_an_upgrade():
    with pytest.raises(ValueError, match="Upgrade permview"):
        _stored.load({"format": _stored.FORMAT + 1})
