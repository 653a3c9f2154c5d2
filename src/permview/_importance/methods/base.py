"""What a method is, and the default one: shuffle one feature at a time."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from permview._adapters.data.features import Feature
from permview._base.draws import Draws
from permview._base.types import Columns, Description, Floats
from permview._importance.methods.design import design_of
from permview._inputs import Inputs
from permview._inputs.features import Features
from permview._inputs.method import MethodOption
from permview._metrics.base import Losses
from permview._metrics.outputs.folds import OutOfFold
from permview._metrics.outputs.responses import Outputs
from permview._predict.base import Baseline, Workload
from permview._predict.choose import Choice, choose
from permview._predict.folds import ByFold, Fold
from permview._predict.threads import openmp_threads
from permview._shuffles import Shuffle
from permview._stats import accumulator_for


class Comparison(NamedTuple):
    """The unit of work: how much the loss rises from one set of shuffled columns to another."""

    key: int
    """What it counts towards: a feature's position in the result."""
    before: Columns
    after: Columns


class Slice(NamedTuple):
    """About 0.1 s of work: these keys, in these repeats."""

    keys: list[int]
    repeats: range
    taken: tuple[int, ...]
    """The features that a stepwise method has taken so far."""
    sets: Sequence[Feature] = ()
    """Sets of related features. Their keys follow those of the features."""


class Plan:
    """A method applied to the inputs. It keeps no progress: the engine does."""

    most_repeats = 100
    """Where ``n_repeats="auto"`` stops at the latest."""
    together = False
    """Whether a slice must be one repeat of every feature."""
    step_sizes: range = range(0)
    """How many features a stepwise method measures in each of its steps."""
    is_preliminary = False
    """Whether it only decides what to measure. `next_options` then starts the real run."""
    cost = 1
    """Tables predicted for each feature and repeat."""

    def __init__(self, inputs: Inputs) -> None:
        shuffle, options = inputs.rows.shuffle, inputs.options
        self.inputs = inputs
        # Read here, in the caller's thread.
        self._threads = None if options.n_jobs or inputs.settings.n_jobs > 1 else openmp_threads()
        design = design_of(inputs)
        self.units = design.units
        self.description = Description(
            action=shuffle._action, caveat=shuffle._caveat, ordered=self.units.ordered
        )
        self.accumulators = [
            accumulator_for(metric, design) for metric in inputs.scoring.all_metrics
        ]

    @property
    def own_share(self) -> float:
        """The share of donors that come from the row's own cluster only by chance."""
        by_chance = self.inputs.rows.shuffle._uniform and not self.description.refits
        return min(self.units.own_share, 0.9) if by_chance else 0.0

    def comparisons(self, work: Slice) -> list[Comparison]:
        entries = (*self.inputs.features, *work.sets)
        return [Comparison(key, (), entries[key].columns) for key in work.keys]

    def shuffle(self, work: Slice, comparisons: list[Comparison]) -> list[Draws]:
        """The donors for each comparison."""
        return self.inputs.shuffler.draw(work.repeats, [each.after for each in comparisons])

    def share(self, rise: Losses) -> Losses:
        """The part of one comparison's rise that counts towards its key."""
        return rise

    def next_step(self, taken: tuple[int, ...], means: Floats) -> tuple[tuple[int, ...], list[int]]:
        """Once all features are measured: those taken now, and those to measure again."""
        return taken, []

    def next_options(self, means: Floats) -> dict[str, Any]:
        raise NotImplementedError

    @property
    def baseline(self) -> Baseline:
        """That of the model, or of the first fold's."""
        return self._baseline(self.inputs.scoring.outputs.parts[0])

    def _baseline(self, outputs: Outputs) -> Baseline:
        return Baseline(outputs.model, outputs.table, outputs.arrays(self.inputs.scoring.responses))

    def choose_evaluator(self, announce: Callable[[str], None]) -> Choice:
        outputs, responses = self.inputs.scoring.outputs, self.inputs.scoring.responses
        if not isinstance(outputs, OutOfFold):
            return self._choose(outputs, announce)
        choices = [self._choose(part, announce, len(outputs.parts)) for part in outputs.parts]
        folds = [
            Fold(choice.evaluator, part.reader(responses))
            for choice, part in zip(choices, outputs.parts, strict=True)
        ]
        return choices[0]._replace(evaluator=ByFold(folds, outputs.folds, responses))

    def _choose(
        self, outputs: Outputs, announce: Callable[[str], None], n_folds: int = 1
    ) -> Choice:
        inputs = self.inputs
        repeats = inputs.options.expected_repeats if self.description.has_repeats else 1
        workload = Workload(
            features=inputs.features.columns,
            n_repeats=math.ceil(repeats * self.cost / n_folds),
            disjoint=inputs.features.are_disjoint and inputs.options.method is None,
            predict_seconds=outputs.calls.seconds,
            n_threads=inputs.settings.n_jobs,
            announce=announce,
            ranked=any(metric.ranks for metric in inputs.scoring.metrics),
            default_threads=self._threads,
        )
        return choose(
            self._baseline(outputs), workload, inputs.options.engine, inputs.scoring.model_scorers
        )


class Method(MethodOption):
    """The user's choice of comparisons."""

    _why_not_cv = ""
    """Why it cannot be cross-validated, if it cannot."""

    def _plan(self, inputs: Inputs) -> Plan:
        raise NotImplementedError

    def _check(self, features: Features, shuffle: Shuffle) -> None:
        """Raise unless features can be shuffled on top of each other."""
        name = type(self).__name__
        if not features.are_disjoint:
            raise ValueError(
                f"{name} needs groups that do not overlap. Give each column one group."
            )
        if not shuffle._shared:
            raise ValueError(
                f"{name} needs one shuffle for all features, and {shuffle!r} has "
                "one for each. Leave out method, or use a plain shuffle, Within or Blocks."
            )
