"""Methods say which sets of columns to compare, and in what order."""

from permview._importance.methods.base import Comparison, Method, Plan, Slice
from permview._importance.methods.drop import DropColumn
from permview._importance.methods.exact import ExactPlan
from permview._importance.methods.interactions import Interactions
from permview._importance.methods.shapley import Shapley
from permview._importance.methods.stepwise import Multipass
from permview._inputs import Inputs
from permview._inputs.folds import Folds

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


def check_for_folds(folds: Folds) -> None:
    """Raise, before anything is fitted, if the method does not go with the other options."""
    if not isinstance(method := folds.rows.options.method, Method):
        return
    if method._why_not_cv:
        raise ValueError(f"cv does not go with {method!r}: {method._why_not_cv}.")
    method._check(folds.features, folds.rows.shuffle)


def plan_for(inputs: Inputs) -> Plan:
    """Raise if the method does not go with the other options."""
    method = inputs.options.method
    if inputs.options.n_repeats == "exact":
        return ExactPlan(inputs)
    if not isinstance(method, Method):
        return Plan(inputs)
    method._check(inputs.features, inputs.rows.shuffle)
    return method._plan(inputs)
