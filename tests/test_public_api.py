"""Programs written against a release keep working: lines in public_api.txt may only be added."""

import importlib
import inspect
import pkgutil
import subprocess
import sys
from pathlib import Path

import permview

GIVEN = (permview.Effects, permview.Finding, permview.Result, permview.Selection, permview.Widget)
"""Users are given these, and never construct them."""


def signature(function):
    plain = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in plain.parameters.values()]
    return str(plain.replace(parameters=bare, return_annotation=plain.empty))


def describe(name, value):
    if inspect.isfunction(value) or (inspect.isclass(value) and value not in GIVEN):
        yield name + signature(value)
    elif not inspect.ismodule(value):
        yield name
    if inspect.isclass(value):
        yield from members(name, value)


def members(name, kind):
    """Those that permview defines, less the routing methods that scikit-learn adds."""
    for owner in (each for each in kind.__mro__ if each.__module__.startswith("permview")):
        for member, value in (dict.fromkeys(inspect.get_annotations(owner)) | vars(owner)).items():
            if not member.startswith("_") and not member.endswith("_request"):
                yield from describe(f"{name}.{member}", value)


def surface():
    found = [each.name for each in pkgutil.walk_packages(permview.__path__, "permview.")]
    for module in map(importlib.import_module, ["permview", *(n for n in found if "._" not in n)]):
        assert {name for name in dir(module) if name[0] != "_"} <= {
            *module.__all__,
            *(name.rpartition(".")[2] for name in found),
        }
        for name in module.__all__:
            yield from describe(f"{module.__name__}.{name}", getattr(module, name))


def test_names_and_signatures():
    pinned = Path(__file__).with_name("public_api.txt").read_text().splitlines()
    assert sorted(set(surface())) == pinned


def test_importing_leaves_the_heavy_libraries_for_later():
    code = "import sys, permview; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    heavy = {"altair", "anywidget", "IPython", "numba", "torch", "treelite", "xgboost"}
    assert "permview" in loaded.stdout.split()
    assert not heavy & set(loaded.stdout.split())
