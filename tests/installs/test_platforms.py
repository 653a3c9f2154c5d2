"""What an install changes, and what still works without the compiled packages."""

import ast
import tomllib
from pathlib import Path

import joblib
import numpy as np
import pytest
from lightgbm import LGBMRegressor
from packaging.requirements import Requirement
from sklearn.ensemble import RandomForestRegressor
from sklearn.inspection import permutation_importance

import permview

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
REQUIREMENTS = [Requirement(line) for line in PROJECT["dependencies"]]


def test_an_install_leaves_colabs_packages_as_they_are():
    lines = Path(__file__).with_name("colab.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if "==" in line)
    assert all(pins[each.name] in each.specifier for each in REQUIREMENTS if each.name in pins)


@pytest.mark.parametrize(
    "model", [RandomForestRegressor(10, max_depth=4), LGBMRegressor(n_estimators=10, verbose=-1)]
)
def test_trees_give_scikit_learns_numbers_with_whatever_is_installed(model):
    X = np.random.default_rng(0).normal(size=(2000, 6))
    y = X[:, 0] + X[:, 1] * X[:, 2]
    options = {"n_repeats": 10, "random_state": 0}
    ours = permview.importance(model.fit(X, y), X, y, **options)
    theirs = permutation_importance(model, X, y, **options)
    np.testing.assert_allclose(ours.importances, theirs.importances, atol=1e-9)


def test_only_public_names_are_imported_from_joblib():
    sources = [path.read_text(encoding="utf-8") for path in (ROOT / "src").rglob("*.py")]
    nodes = [
        node for source in sources if "joblib" in source for node in ast.walk(ast.parse(source))
    ]
    imported = {
        ".".join(filter(None, [getattr(node, "module", None), alias.name]))
        for node in nodes
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    }
    ours = {name.removeprefix("joblib.") for name in imported if name.startswith("joblib.")}
    assert ours and ours <= set(joblib.__all__)
