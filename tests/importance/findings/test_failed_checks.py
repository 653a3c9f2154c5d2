"""A check that fails costs no result, and Resume does not hide it."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge

import permview
from permview._importance.compute.job import ImportanceJob
from permview._inputs import read_inputs
from permview._inputs.options import Options
from permview._run.run import Run

X = np.random.default_rng(0).normal(size=(100, 4))
Y = X[:, 0] + X[:, 1] / 20


def run_of(model, n_repeats):
    return Run(
        ImportanceJob(read_inputs(model, X, Y, Options(n_repeats=n_repeats, engine="plain"), True))
    )


@pytest.mark.parametrize("cv", [None, 2])
def test_a_check_that_raises_becomes_a_finding(monkeypatch, cv):
    model = Ridge().fit(X, Y)
    expected = permview.importance(model, X, Y, n_repeats=2, cv=cv)
    monkeypatch.setattr("permview._inputs.leaks._Strength", None)
    result = permview.importance(model, X, Y, n_repeats=2, cv=cv)
    np.testing.assert_array_equal(result.importances, expected.importances)
    (failed,) = (each for each in result.findings if each not in expected.findings)
    assert failed.kind == "check_failed"
    assert "'leak' did not run" in failed.message


def test_evidence_that_cannot_be_gathered_costs_no_result(monkeypatch):
    monkeypatch.setattr("permview._importance.findings.evidence.constant_score", None)
    result = permview.importance(Ridge().fit(X, Y), X, Y, n_repeats=2)
    assert result.status == "done"
    assert [each.kind for each in result.findings] == ["check_failed"]


def test_resume_runs_the_checks_that_an_interrupt_cut_short(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    run = run_of(Ridge().fit(X, Y), 2)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("permview._inputs.leaks._Strength", interrupt)
        run.start(background=False)
    run.resume()
    assert "leak" in [each.kind for each in run.result().first.findings]


def test_resume_fails_again_once_the_model_has_changed():
    model = Ridge().fit(X, Y)
    run = run_of(lambda table: model.predict(table), 5)
    model.fit(X, -Y)
    run.start(background=False)
    model.fit(X, Y)
    run.resume()
    assert run.status == "failed"
    assert "was it refitted" in str(run.error)
