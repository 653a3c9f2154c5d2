"""How far a run has come, and when a feature has had enough repeats."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from permview._base.types import Indices
from permview._importance.methods import Plan, Slice
from permview._stats.accumulators import Tallies, Tally, shuffle_noise

FIRST_LOOK = 10
LOOK_EVERY = 5
"""The stopping rule looks at fixed repeats only, so that the size of slices cannot move a stop."""

_MOST_REPEATS_FOR_SHUFFLES = 30
"""The rule wants shuffle noise to be a small part of the interval. If it is all, stop here."""


@dataclass(frozen=True)
class RunState:
    """It is replaced whole after each slice, so an interrupt never leaves it half updated."""

    tallies: tuple[Tallies, ...]
    counts: Indices
    """The repeats that each feature has had."""
    looks: Indices
    """The repeat at which the stopping rule next looks at each feature, or did stop it."""
    guesses: Indices
    """The repeat at which each feature will probably stop, for telling the time left."""
    taken: tuple[int, ...] = ()
    """The features that a stepwise method has taken so far."""
    extra: int = 0
    """Repeats asked for on top, by `more`."""

    @classmethod
    def start(cls, plan: Plan) -> Self:
        n, asked = len(plan.inputs.features), plan.inputs.options.n_repeats
        first = FIRST_LOOK if isinstance(asked, str) else asked
        looks = np.full(n, first if plan.description.has_repeats else 1)
        blank = tuple(Tally() for _ in plan.accumulators)
        return cls((blank,) * n, np.zeros(n, dtype=np.intp), looks, looks)

    @property
    def left(self) -> Indices:
        """The repeats that each feature is known to need still."""
        return self.looks + self.extra - self.counts

    @property
    def room(self) -> Indices:
        """The repeats that each feature can run before the stopping rule must look."""
        return np.where(self.counts < self.looks, self.looks - self.counts, self.left)

    def after(self, work: Slice, updated: dict[int, Tallies], plan: Plan) -> Self:
        """The state once a slice has given the `updated` tallies."""
        tallies = tuple(updated.get(key, old) for key, old in enumerate(self.tallies))
        counts, looks, guesses = self.counts.copy(), self.looks.copy(), self.guesses.copy()
        counts[work.keys] = work.repeats.stop
        due = [key for key in work.keys if looks[key] == work.repeats.stop]
        guesses[due] = [_repeats_needed(tallies[key], plan) for key in due]
        if plan.together:
            guesses[:] = guesses.max()
        looks[due] += LOOK_EVERY * (guesses[due] > work.repeats.stop)
        state = replace(self, tallies=tallies, counts=counts, looks=looks, guesses=guesses)
        return state if state.left.any() else state._next_step(plan)

    def _next_step(self, plan: Plan) -> Self:
        """Every feature is measured. The plan may take one, and have others measured again."""
        means = np.array([tallies[0].values.mean() for tallies in self.tallies])
        taken, again = plan.next_step(self.taken, means)
        blank, counts = tuple(Tally() for _ in plan.accumulators), self.counts.copy()
        counts[again] = 0
        tallies = tuple(
            old if count else blank for old, count in zip(self.tallies, counts, strict=True)
        )
        return replace(self, tallies=tallies, counts=counts, taken=taken)


def _repeats_needed(tallies: Tallies, plan: Plan) -> int:
    """The repeats so far, if shuffle noise is now a small part of the uncertainty or the effect."""
    needed = repeats = len(tallies[0].values)
    if plan.inputs.options.n_repeats != "auto" or not plan.description.has_repeats:
        return repeats
    for accumulator, tally in zip(plan.accumulators, tallies, strict=True):
        noise = shuffle_noise(tally.values)
        allowed = np.fmax(tally.spread.se / 3, 0.01 * abs(tally.values.mean()))
        if np.inf > noise > allowed:
            most = (
                _MOST_REPEATS_FOR_SHUFFLES
                if accumulator.interval == "shuffles"
                else plan.most_repeats
            )
            shortfall = (noise / max(allowed, noise / 100)) ** 2
            needed = max(needed, min(int(repeats * shortfall) + 1, most, plan.most_repeats))
    return needed
