"""Methods say which sets of columns to compare, and in what order."""

from permview._inputs import Inputs
from permview._inputs.folds import Folds
from permview._importance.methods.base import Comparison, Method, Plan, Slice
from permview._importance.methods.drop import DropColumn
from permview._importance.methods.exact import ExactPlan
from permview._importance.methods.interactions import Interactions
from permview._importance.methods.shapley import Shapley
from permview._importance.methods.stepwise import Multipass

__all__ = [
    "Comparison",
    "DropColumn",
    "Interactions",
    "Multipass",
    "Plan",
    "Shapley",
    "Slice",
    "check_for_folds",
    "plan_for",
]


def _check_type(method: object) -> None:
    if method is not None and not isinstance(method, Method):
        raise TypeError(
            "method must be permview.Multipass(), permview.Shapley(), permview.Interactions() or "
            f"permview.DropColumn(X_train, y_train), not {method!r}."
        )


def check_for_folds(folds: Folds) -> None:
    """Raise, before anything is fitted, if the method does not go with the other options."""
    _check_type(method := folds.rows.options.method)
    if method and method._why_not_cv:
        raise ValueError(f"cv does not go with {method!r}: {method._why_not_cv}.")
    if method:
        method._check(folds.features, folds.rows.shuffle)


def plan_for(inputs: Inputs) -> Plan:
    """Raise if the method does not go with the other options."""
    _check_type(inputs.options.method)
    method: Method | None = inputs.options.method
    if inputs.options.fit_params and not (inputs.tested or isinstance(method, DropColumn)):
        raise ValueError(
            "fit_params is for a model that is refitted. Pass cv too, or leave it out."
        )
    if inputs.options.n_repeats == "exact":
        return ExactPlan(inputs)
    if method is None:
        return Plan(inputs)
    method._check(inputs.features, inputs.shuffle)
    return method._plan(inputs)
