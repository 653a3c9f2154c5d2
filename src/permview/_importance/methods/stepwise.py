"""Methods that take one feature at a time, and measure the rest again after each."""

from dataclasses import replace

import numpy as np

from permview._base.types import Floats
from permview._importance.methods.base import Comparison, Method, Plan, Slice
from permview._inputs import Inputs
from permview._inputs.options import is_whole

MAX_MEASUREMENTS = 50_000
"""Features x steps."""


class Multipass(Method):
    """Leave the most important feature shuffled, rank the rest again, and so on.

    A feature that a correlated one was covering for shows up once that one is shuffled too. Each
    importance is the further drop when the feature was taken, and ``rank`` is that order.

    Parameters
    ----------
    steps : int, default None
        How many features to take. None takes all.

    Examples
    --------
    >>> import permview
    >>> X, y = permview.datasets.make_gate("and")
    >>> result = permview.importance(lambda X: X.a & X.b, X, y, method=permview.Multipass())
    >>> result.to_frame().importance.round(1).tolist()  # the second has less left to lose
    [0.3, 0.1]
    """

    __module__ = "permview"  # pickles then name it by its public path
    _why_not_cv = "it would choose its order on the rows that are to test it. Use Shapley()"

    def __init__(self, steps: int | None = None) -> None:
        self._steps = checked_steps(steps)

    def __repr__(self) -> str:
        return f"Multipass({self._steps or ''})"

    def _plan(self, inputs: Inputs) -> Plan:
        plan = StepwisePlan(inputs, self._steps)
        plan.description = replace(
            plan.description,
            title="Multipass importance",
            action=f"{plan.description.action} after those above",
            caveat="The intervals take the order as given; close features could have swapped.",
        )
        return plan


class StepwisePlan(Plan):
    most_repeats = 10

    def __init__(self, inputs: Inputs, steps: int | None) -> None:
        super().__init__(inputs)
        n = len(inputs.features)
        steps = min(steps or n, n)
        if n * steps > MAX_MEASUREMENTS:
            raise ValueError(
                f"{n:,} features x {steps:,} steps are past the limit of "
                f"{MAX_MEASUREMENTS:,}. Pass fewer steps=, or choose some with features=."
            )
        self.step_sizes = range(n, n - steps, -1)

    def comparisons(self, work: Slice) -> list[Comparison]:
        before, union = self.inputs.features.union(work.taken), self.inputs.features.union
        return [Comparison(key, before, union([*work.taken, key])) for key in work.keys]

    def next_step(self, taken: tuple[int, ...], means: Floats) -> tuple[tuple[int, ...], list[int]]:
        rest = [key for key in range(len(means)) if key not in taken]
        pick = np.argmin if self.description.worst_first else np.argmax
        taken = (*taken, rest.pop(int(pick(means[rest]))))
        return taken, rest if len(taken) < len(self.step_sizes) else []


def checked_steps(steps: int | None) -> int | None:
    if steps is not None and not (is_whole(steps) and steps >= 1):
        raise ValueError(f"steps must be a positive whole number or None, not {steps!r}.")
    return steps
