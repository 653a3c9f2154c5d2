"""How far a run has come."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from permview._base.types import Floats, Indices
from permview._importance.compute.sets import FeatureSet
from permview._importance.compute.stopping import first_look, need_more
from permview._importance.methods import Plan, Slice
from permview._stats.accumulators import Tallies, Tally


@dataclass(frozen=True)
class RunState:
    """It is replaced whole after each slice, so an interrupt never leaves it half updated.

    Its keys are the positions of the features, and then of the `sets`.
    """

    tallies: tuple[Tallies, ...]
    counts: Indices
    """The repeats that each key has had."""
    looks: Indices
    """The repeat at which the stopping rule next looks at each key, or did stop it."""
    due: Indices
    """The keys that the stopping rule has yet to stop."""
    sets: tuple[FeatureSet, ...] = ()
    helps: tuple[bool, ...] = ()
    """Of the keys that had stopped when the latest sets were chosen."""
    taken: tuple[int, ...] = ()
    """The features that a stepwise method has taken so far."""
    extra: int = 0
    """Repeats asked for on top, by `more`. They come last, so that they cannot move a stop."""

    @classmethod
    def start(cls, plan: Plan) -> Self:
        n, asked = len(plan.inputs.features), plan.inputs.options.n_repeats
        first = first_look(plan) if isinstance(asked, str) else asked
        is_open = asked == "auto" and plan.description.has_repeats and first < plan.most_repeats
        looks = np.full(n, first if plan.description.has_repeats else 1)
        return cls((_blank(plan),) * n, np.zeros(n, dtype=np.intp), looks, np.arange(n * is_open))

    @property
    def left(self) -> Indices:
        """The repeats that each key is known to need still."""
        return self.looks + (0 if len(self.due) else self.extra) - self.counts

    @property
    def depths(self) -> Indices:
        """Keys of one depth share no column, unless the user's own groups do."""
        n_features = len(self.counts) - len(self.sets)
        return np.array([0] * n_features + [each.depth for each in self.sets])

    @property
    def means(self) -> Floats:
        """Under the first metric."""
        return np.array([tallies[0].values.mean() for tallies in self.tallies])

    def after(self, work: Slice, updated: dict[int, Tallies], plan: Plan) -> Self:
        """The state once a slice has given the `updated` tallies."""
        tallies = tuple(updated.get(key, old) for key, old in enumerate(self.tallies))
        counts = self.counts.copy()
        counts[work.keys] = work.repeats.stop
        state = replace(self, tallies=tallies, counts=counts)
        if state.left.any():
            return state
        return state._after_look(plan) if len(state.due) else state._next_step(plan)

    def with_sets(self, sets: Sequence[FeatureSet], plan: Plan) -> Self:
        n, new = len(self.counts), len(sets)
        return replace(
            self,
            tallies=self.tallies + (_blank(plan),) * new,
            counts=np.append(self.counts, np.zeros(new, dtype=np.intp)),
            looks=np.append(self.looks, np.full(new, first_look(plan))),
            due=np.arange(n, n + new),
            sets=(*self.sets, *sets),
        )

    def _after_look(self, plan: Plan) -> Self:
        due, looks = need_more(self.tallies, self.due, plan), self.looks.copy()
        looks[due] = np.minimum(2 * looks[due], plan.most_repeats)
        return replace(self, due=due, looks=looks)

    def _next_step(self, plan: Plan) -> Self:
        """Every feature is measured. The plan may take one, and have others measured again."""
        taken, again = plan.next_step(self.taken, self.means)
        counts = self.counts.copy()
        counts[again] = 0
        pairs = zip(self.tallies, counts, strict=True)
        tallies = tuple(old if count else _blank(plan) for old, count in pairs)
        return replace(self, tallies=tallies, counts=counts, taken=taken)


def _blank(plan: Plan) -> Tallies:
    return tuple(Tally() for _ in plan.accumulators)
