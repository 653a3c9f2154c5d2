"""Methods say which sets of columns to compare, and in what order."""

from permview._inputs import Inputs
from permview._methods.base import Comparison, Method, Plan, Slice
from permview._methods.drop import DropColumn
from permview._methods.exact import ExactPlan
from permview._methods.interactions import Interactions
from permview._methods.shapley import Shapley
from permview._methods.stepwise import Multipass

__all__ = [
    "Comparison",
    "DropColumn",
    "Interactions",
    "Multipass",
    "Plan",
    "Shapley",
    "Slice",
    "check_method",
    "plan_for",
]


def check_method(method: object) -> None:
    if method is not None and not isinstance(method, Method):
        raise TypeError(
            "method must be permview.Multipass(), permview.Shapley(), permview.Interactions() or "
            f"permview.DropColumn(X_train, y_train), not {method!r}."
        )


def plan_for(inputs: Inputs) -> Plan:
    """Raise if the method does not go with the other options."""
    check_method(inputs.options.method)
    method: Method | None = inputs.options.method
    if inputs.options.n_repeats == "exact":
        return ExactPlan(inputs)
    return Plan(inputs) if method is None else method._plan(inputs)
