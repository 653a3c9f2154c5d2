"""numba is loaded late, compiles once, and is not needed. Each case takes a new process."""

import os
import subprocess
import sys

SETUP = """
import sys
import numpy as np
import permview
from permview._core.engine import Engine
from permview._inputs.options import Options
from permview._inputs import Inputs
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge

X = np.random.default_rng(0).normal(size=(1000, 20))
y = X[:, 0] + X[:, 1]

def run(model, n_repeats):
    options, notes = Options.of({"n_repeats": n_repeats}), set()
    engine = Engine(Inputs(model.fit(X[:50], y[:50]), X, y, options, live=False))
    list(engine.steps(on_note=lambda: notes.add(engine.progress.note)))
    result = permview.Result(engine.record("done"))
    assert set(result.to_frame().feature[:2]) == {"x0", "x1"}
    print(result.engine, *notes, sep="; ")

forest = RandomForestRegressor(25, max_depth=3, random_state=0)
"""


def output(code, before="", **environment):
    command = [sys.executable, "-c", before + SETUP + code]
    return subprocess.check_output(command, env=os.environ | environment, text=True).splitlines()


def test_numba_is_loaded_for_large_jobs_only_and_compiles_once(tmp_path):
    code = "run(forest, 1); run(Ridge(), 1); print('numba' in sys.modules); run(forest, 10)"
    small, linear, loaded, first = output(code, NUMBA_CACHE_DIR=str(tmp_path))
    assert small.startswith("batched") and "too small" in small
    assert linear.startswith("linear") and loaded == "False"
    assert first.startswith("trees") and first.endswith("compiling")
    [second] = output("run(forest, 10)", NUMBA_CACHE_DIR=str(tmp_path))
    assert second.startswith("trees") and "compiling" not in second


def test_runs_without_numba():
    code = "run(forest, 10); run(Ridge(), 1000)"
    trees, linear = output(code, before="import sys; sys.modules['numba'] = None")
    assert trees.startswith("batched: numba could not be loaded")
    assert linear.startswith("linear") and "numba could not be loaded" in linear


def test_runs_with_the_compiler_switched_off():
    [engine] = output("run(forest, 10)", NUMBA_DISABLE_JIT="1")
    assert engine.startswith("batched") and "numba" in engine


def test_a_kernel_compiles_where_it_cannot_be_cached():
    from permview._predict.jit import kernel

    homeless = eval("lambda x: x + 1")  # with no file, numba finds no place for a cache
    assert kernel(homeless)(1) == 2
