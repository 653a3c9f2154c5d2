"""numba is loaded late, compiles once, and is not needed."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from permview._base.cancel import Abandoned, stopping_when
from permview._predict.jit import cache, loading

SETUP = """
import sys
import numpy as np
import permview
from permview._importance.compute.job import ImportanceJob
from permview._inputs.options import Options
from permview._inputs import read_inputs
from permview._predict.jit.loading import wait_for_compilers
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge

X = np.random.default_rng(0).normal(size=(1000, 20))
y = X[:, 0] + X[:, 1]

def run(model, n_repeats):
    options, notes = Options.of({"n_repeats": n_repeats}), set()
    engine = ImportanceJob(read_inputs(model.fit(X[:50], y[:50]), X, y, options, live=False))
    list(engine.steps(on_note=lambda: notes.add(engine.progress.note)))
    result = permview.Result(engine.snapshot("done"))
    assert set(result.to_frame().feature[:2]) == {"x0", "x1"}
    print(result.engine, *notes, sep="; ")

forest = RandomForestRegressor(25, max_depth=3, random_state=0)
"""


def output(code, before="", **environment):
    command = [sys.executable, "-c", before + SETUP + code]
    return subprocess.check_output(command, env=os.environ | environment, text=True).splitlines()


FIRST_CALLS = """
run(forest, 1); run(Ridge(), 1); run(forest, 10); print("numba" in sys.modules)
wait_for_compilers()
"""


def test_the_first_call_does_not_wait_and_all_kernels_compile_once(tmp_path):
    small, linear, first, loaded = output(FIRST_CALLS, NUMBA_CACHE_DIR=str(tmp_path))
    assert small.startswith("batched") and "too small" in small
    assert linear.startswith("linear") and loaded == "False"
    assert first.startswith("batched: the compiled code was not ready")
    [second] = output("run(forest, 10)", NUMBA_CACHE_DIR=str(tmp_path))
    assert second.startswith("trees") and "compiling" not in second


def test_runs_without_numba():
    code = "run(forest, 10); run(Ridge(), 1000)"
    trees, linear = output(code, before="import sys; sys.modules['numba'] = None")
    assert trees.startswith("batched: numba could not be loaded")
    assert linear.startswith("linear") and "numba could not be loaded" in linear


def test_runs_with_the_compiler_switched_off():
    code = "run(forest, 10); wait_for_compilers(); run(forest, 10)"
    _, engine = output(code, NUMBA_DISABLE_JIT="1")
    assert engine.startswith("batched") and "numba" in engine


def test_a_kernel_compiles_where_it_cannot_be_cached():
    from permview._predict.jit.compiler import kernel

    homeless = eval("lambda x: x + 1")  # with no file, numba finds no place for a cache
    assert kernel(homeless)(1) == 2


WATCHED = """
model = Ridge().fit(X, y)
engine = ImportanceJob(read_inputs(model, X, y, Options.of({"n_repeats": 1000}), live=True))
steps, shown = engine.steps(), []
for _ in range(2):
    next(steps)
    print(engine.snapshot("running").engine, "numba" in sys.modules, sep="; ")
wait_for_compilers()
sys.modules["numba.core.compiler"].compile_extra = None  # so it must come from the cache
for _ in steps:
    shown.append(np.isfinite(engine.snapshot("running").estimates[0].importances).sum())
print(engine.snapshot("done").engine, shown == sorted(shown), sep="; ")
straight = permview.importance(model, X, y, n_repeats=1000)
print(np.array_equal(permview.Result(engine.snapshot("done")).importances, straight.importances))
"""


def test_a_watched_run_starts_at_once_and_ends_with_the_compiled_numbers(tmp_path):
    first, second, last, equal = output(WATCHED, NUMBA_CACHE_DIR=str(tmp_path))
    assert first.endswith("not ready yet; False") and second.endswith("not ready yet; True")
    assert last == "linear: checked against the model; True" and equal == "True"


def test_the_wait_for_a_compiler_can_be_abandoned(monkeypatch):
    done, notes = threading.Event(), []
    monkeypatch.setattr(loading, "_compile", lambda _: done.wait(60))
    monkeypatch.setattr(loading, "_compilers", {})
    watching = loading.watched_by(loading.Watcher(notes.append))
    with watching, stopping_when(lambda: True), pytest.raises(Abandoned):
        loading.compile_elsewhere("module", "name", (), lambda: False)
    done.set()
    assert notes == ["compiling"]


@pytest.fixture
def run_kernel(tmp_path, monkeypatch):
    """Runs, as if in a new process, a kernel that takes a constant from another module."""
    monkeypatch.setattr(cache, "_PACKAGE", tmp_path)
    source = tmp_path / "adding.py"
    source.write_text("# from permview.near import STEP\ndef add(x):\n    return x + STEP\n")
    (tmp_path / "near.py").write_text("from permview.far import STEP")

    def run(step):
        from permview._predict.jit.compiler import kernel

        (tmp_path / "far.py").write_text(f"STEP = {step}")
        cache._sources.cache_clear()
        names = {"STEP": step, "__name__": "permview"}
        exec(compile(source.read_text(), str(source), "exec"), names)
        add = kernel(names["add"])
        return add(0), bool(add.stats.cache_hits), list(Path(add.stats.cache_path).glob("*.nb?"))

    return run


def test_a_kernel_is_compiled_again_when_a_module_that_it_imports_changes(run_kernel):
    assert [run_kernel(step)[:2] for step in (1, 1, 2)] == [(1, False), (1, True), (2, False)]
    assert len(run_kernel(2)[2]) == 1


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:999] + bytes(99) + b[1098:]])
def test_a_damaged_cache_mends_itself(run_kernel, damage):
    [path] = run_kernel(1)[2]
    path.write_bytes(damage(path.read_bytes()))
    assert [run_kernel(1)[:2] for _ in range(2)] == [(1, False), (1, True)]
