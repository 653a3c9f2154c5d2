"""What the program that runs this code can do."""

import inspect
import multiprocessing
import os
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal
from weakref import WeakKeyDictionary


@dataclass(frozen=True)
class Host:
    audience: Literal["script", "prompt", "batch", "live"]
    """A batch is a notebook that runs with nobody watching."""
    threads: bool = True
    polls: bool = False
    """Whether messages from a thread may be lost, so that the browser has to ask."""
    shares_models: bool = False
    """Whether a widget can rely on a model that another cell made."""


def detect() -> Host:
    threads = sys.platform not in ("emscripten", "wasi")
    if _in_marimo():
        return Host("batch" if _in_marimo_export() else "live", threads)
    shell = _shell()
    if not hasattr(shell, "kernel"):
        return Host("prompt" if shell or hasattr(sys, "ps1") else "script", threads)
    if "VOILA_REQUEST_URL" in os.environ:
        return Host("live", shares_models=True)
    if threads and _request().get("content", {}).get("allow_stdin") is False:
        return Host("batch", shares_models=True)
    # Kaggle can import google.colab too, so only the kernel's own classes tell.
    classes = (*type(shell).__mro__, *type(shell.kernel).__mro__)
    if any(each.__module__.startswith("google.colab") for each in classes):
        return Host("live", polls=True)
    in_vs_code = "__vsc_ipynb_file__" in shell.user_ns
    return Host("live", threads, shares_models="JPY_SESSION_NAME" in os.environ and not in_vs_code)


def is_ending() -> bool:
    """Whether the kernel is shutting down. It deletes the user's variables while threads run on."""
    return bool(getattr(_shell(), "exit_now", False))


def cell() -> str:
    """The id of the cell that is running, if the host gives one."""
    metadata = _request().get("metadata", {})
    return str(metadata.get("cellId") or metadata.get("colab", {}).get("cell_id") or "")


_by_cell: WeakKeyDictionary[Any, tuple[Any, Callable[[Any], None]]] = WeakKeyDictionary()
"""For each owner, its cell and its callback. In marimo, an unstarted thread stands for the cell."""


def on_rerun(owner: Any, callback: Callable[[Any], None]) -> None:
    """Call ``callback(owner)`` once the current cell runs again."""
    if _in_marimo():
        check_reruns()
        _by_cell[owner] = (_marimo_thread(), callback)
    elif cell():
        _by_cell[owner] = (cell(), callback)
        if _before_cell not in _shell().events.callbacks["pre_run_cell"]:
            _shell().events.register("pre_run_cell", _before_cell)


def check_reruns() -> None:
    """marimo has no event for a re-run, so it has to be asked."""
    if "marimo" in sys.modules:
        _call_back(lambda thread: getattr(thread, "should_exit", False))


def _before_cell(*_: object) -> None:
    current = cell()
    _call_back(lambda made_in: made_in == current)


def _call_back(was_rerun: Callable[[Any], bool]) -> None:
    for owner in filter(None, [reference() for reference in _by_cell.keyrefs()]):
        if (entry := _by_cell.get(owner)) and was_rerun(entry[0]) and _by_cell.pop(owner, None):
            entry[1](owner)


def _in_marimo() -> bool:
    return "marimo" in sys.modules and bool(sys.modules["marimo"].running_in_notebook())


def _in_marimo_export() -> bool:
    """An export starts the kernel as its child, with no browser's request and no file server."""
    if not multiprocessing.parent_process() or sys.modules["marimo"].app_meta().request:
        return False
    try:  # a cell that a changed file sets off has no request either
        return not sys.modules["marimo._runtime.context"].get_context().virtual_files_supported
    except (KeyError, AttributeError):  # these are private; such a cell then waits for its run
        return True


def _marimo_thread() -> Any:
    """Making one puts marimo's own `print` into the notebook, and numba cannot compile that."""
    frames = traceback.walk_stack(inspect.currentframe())
    without_print = [frame.f_globals for frame, _ in frames if "print" not in frame.f_globals]
    thread = sys.modules["marimo"].Thread()
    for variables in without_print:
        variables.pop("print", None)
    return thread


def _shell() -> Any:
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


def _request() -> dict[str, Any]:
    """The message that the kernel is answering."""
    get_parent = getattr(getattr(_shell(), "kernel", None), "get_parent", dict)
    return get_parent() or {}
