"""The three ways to run the engine."""

import inspect
import textwrap
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from permview._importance.compute.job import ImportanceJob
from permview._importance.result import Result
from permview._inputs import read_inputs
from permview._inputs.folds import Folds
from permview._inputs.options import Options
from permview._run.run import Run
from permview._run.waiting import finish, warn_of

if TYPE_CHECKING:
    from permview._importance.widget import Widget

_Function = TypeVar("_Function", bound=Callable[..., Any])

_ARGUMENTS = """
model : estimator, object with ``predict``, PyTorch module or function of X
    It must be fitted, unless `cv` is given.
X : frame, array, sparse matrix, tensor or list
    Rows that the model was not fitted on. With `cv`, all rows.
y : array, default None
    The true labels, matched to X by position. None if the metric needs none."""


def _takes_options(function: _Function) -> _Function:
    """Spell out ``**options`` for ``help`` and tab completion."""
    signature = inspect.signature(function)
    own = [each for name, each in signature.parameters.items() if name != "options"]
    shared = list(inspect.signature(Options).parameters.values())
    function.__signature__ = signature.replace(parameters=own[:3] + shared + own[3:])  # type: ignore[attr-defined]
    listed = f"{_ARGUMENTS}{textwrap.dedent(Options.__doc__ or '')}".strip()
    function.__doc__ = inspect.cleandoc(function.__doc__ or "").replace("{options}", listed)
    return function


@_takes_options
def explain(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    top: int | None = None,
    weights: Any = None,
    background: bool | None = None,
    **options: Any,
) -> "Widget":
    """Stream permutation importances into a live chart. In a notebook it returns at once.

    Given only a `Result` or a fitted `PermutationImportance`, it shows that.

    Parameters
    ----------
    {options}
    top : int, default None
        How many rows to show. None is 20, or fewer where each has many bars.
    weights : dict by feature name, or one number per column, default None
        Your own numbers for the comparison panel, in place of the model's weights.
    background : bool, default None
        Whether to run in a thread. None does so wherever the notebook host allows it.

    Returns
    -------
    Widget
        It has ``result()``, ``snapshot``, ``pause()``, ``resume()``, ``more(n)``, ``close()`` and
        ``selected``.

    Examples
    --------
    >>> import permview
    >>> X, y = permview.datasets.make_gate("and")
    >>> widget = permview.explain(lambda X: X.a & X.b, X, y)  # outside a notebook it prints
    Permutation importance: accuracy 1.000 on 1,000 rows
    ...
    >>> widget.result().to_frame().verdict.tolist()
    ['helps', 'helps']
    """
    from permview._importance import widget

    if X is None:
        if options or weights is not None or y is not None:
            raise TypeError("X is missing. Only top= applies to a result that is already finished.")
        return widget.show(_finished(model), top=top)
    run = Run(_job(model, X, y, options, live=True, weights=weights))
    return widget.launch(run, top=top, background=background)


@_takes_options
def importance(model: Any, X: Any, y: Any = None, **options: Any) -> Result:
    """Measure permutation importances and wait for them. A long run shows a progress bar.

    Parameters
    ----------
    {options}

    Returns
    -------
    Result
        ``to_frame()`` has each feature's importance, interval and verdict.

    Examples
    --------
    >>> import permview
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> tree = DecisionTreeClassifier(random_state=0).fit(X[::2], y[::2])
    >>> permview.importance(tree, X[1::2], y[1::2]).to_frame().feature[0]
    'petal width (cm)'
    """
    return Result(finish(_job(model, X, y, options, live=False)))


@_takes_options
def stream(model: Any, X: Any, y: Any = None, **options: Any) -> Iterator[Result]:
    """Yield a `Result` after each slice of work. The last one is what `importance` gives.

    Parameters
    ----------
    {options}

    Yields
    ------
    Result
        Its ``status`` is "running" until the last.

    Examples
    --------
    >>> import permview
    >>> X, y = permview.datasets.make_gate("and")
    >>> *_, last = permview.stream(lambda X: X.a & X.b, X, y)
    >>> last.status
    'done'
    """
    return _results(_job(model, X, y, options, live=True))


def _results(job: ImportanceJob) -> Iterator[Result]:
    try:
        for _ in job.steps():
            yield Result(job.snapshot("running"))
    finally:
        job.release()
    warn_of(job, stacklevel=3)
    yield Result(job.snapshot("done" if job.finished else "partial"))


def _job(
    model: Any, X: Any, y: Any, given: dict[str, Any], live: bool, weights: Any = None
) -> ImportanceJob:
    options = Options.of(given)
    read = read_inputs if options.cv is None else Folds
    return ImportanceJob(read(model, X, y, options, live), weights)


def _finished(shown: Any) -> Result:
    result = getattr(shown, "result_", shown)
    if not isinstance(result, Result):
        raise TypeError(
            "X is missing. Call explain(model, X_test, y_test), or pass a Result or a fitted "
            "PermutationImportance alone."
        )
    return result
