"""Permutation importance: shuffle, predict, score, accumulate.

A feature's importance is how much the model's loss rises when that feature's values are shuffled
among the rows. One such shuffle is a repeat. The importance is the mean over repeats.

`Algorithm.measure` is the computation, for one slice of work: some features in some
repeats. `Engine` calls it until every feature has had enough repeats. Each step has an owner:

    what to compare    a method's plan (`_methods`)   -> comparisons
    shuffle            a shuffle (`_shuffles`)        -> a donor row for each row
    predict            an evaluator (`_predict`)      -> predictions, as the model would give them
    score              a metric (`_metrics`)          -> losses
    accumulate         an accumulator (`_stats`)      -> a running mean and its standard error

Two faster forms replace `measure` in special cases, and are tested against it: `exact` and `fused`.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from weakref import WeakKeyDictionary

from permview._base.draws import Draws
from permview._base.types import Columns, Predictions
from permview._importance.methods import Comparison, Plan, Slice
from permview._metrics.base import Losses
from permview._predict.base import Evaluator, Request
from permview._stats.accumulators import Tallies

LossesByMetric = list[Losses]


class Algorithm:
    """Measures slices. It keeps no progress, so a slice that is interrupted can be run again."""

    def __init__(self, plan: Plan, scorer: "ShuffleScorer") -> None:
        self.plan, self.scorer, self.metrics = plan, scorer, plan.inputs.scoring.all_metrics
        self._references: WeakKeyDictionary[Draws, dict[Columns, LossesByMetric]]
        self._references = WeakKeyDictionary()

    def measure(self, work: Slice, tallies: Sequence[Tallies]) -> dict[int, Tallies]:
        """The tallies of the slice's features, with the slice's repeats added."""
        # Usually there is one comparison for each feature: nothing shuffled, against its columns.
        comparisons = self.plan.comparisons(work)

        # 1. Shuffle. No table is built: a shuffle only says which row donates to which.
        all_draws = self.plan.shuffle(work, comparisons)

        # 2. Predict, and 3. score.
        rises = self._rises(comparisons, all_draws)

        # 4. Accumulate.
        updated = {}
        for key, rise, draws in rises:
            baseline = self.reference((), draws)
            updated[key] = tuple(
                accumulator.add(tallies[key][at], rise[at], baseline[at], draws)
                for at, accumulator in enumerate(self.plan.accumulators)
            )
        return updated

    def _rises(
        self, comparisons: list[Comparison], all_draws: list[Draws]
    ) -> Iterator[tuple[int, LossesByMetric, Draws]]:
        """Each key's rise in loss. If a key has several comparisons, their shares add up."""
        shuffled = [at for at, each in enumerate(comparisons) if each.after]
        all_losses = self.scorer.losses(
            [comparisons[at].after for at in shuffled], [all_draws[at] for at in shuffled]
        )
        waiting = Counter(each.key for each in comparisons)
        totals: dict[int, LossesByMetric] = {}
        previous: dict[Columns, LossesByMetric] = {}  # Shapley starts where the last one ended
        for (key, start, end), draws in zip(comparisons, all_draws, strict=True):
            after = next(all_losses) if end else self.reference((), draws)
            before = previous.get(start) or self.reference(start, draws)
            previous = {end: after} if end else {}
            rise = [
                self.plan.share(metric.rise(after[at], before[at], draws))
                for at, metric in enumerate(self.metrics)
            ]
            totals[key] = list(map(Losses.plus, totals[key], rise)) if key in totals else rise
            waiting[key] -= 1
            if not waiting[key]:
                total = zip(self.metrics, totals.pop(key), strict=True)
                yield key, [metric.of_key(each, draws) for metric, each in total], draws

    def reference(self, columns: Columns, draws: Draws) -> LossesByMetric:
        """Losses that many comparisons start from. They are kept for as long as `draws` is."""
        known = self._references.setdefault(draws, {})
        if columns not in known:
            known[columns] = (
                next(self.scorer.losses([columns], [draws]))
                if columns
                else self.scorer.unshuffled(draws)
            )
        return known[columns]


class ShuffleScorer:
    """Turns shuffles into losses. With ``n_jobs``, each worker gets a copy of it."""

    def __init__(self, plan: Plan, evaluator: Evaluator) -> None:
        self.evaluator, inputs = evaluator, plan.inputs
        self._subsets = [accumulator.subsets for accumulator in plan.accumulators]
        self._metrics, self._read = inputs.scoring.all_metrics, inputs.scoring.read
        self._predictions = inputs.scoring.predictions

    def losses(
        self, column_sets: Sequence[Columns], all_draws: Sequence[Draws]
    ) -> Iterator[LossesByMetric]:
        """The losses with each set of columns shuffled by its draws."""
        requests = [
            Request(columns, draws.donors, draws.rows)
            for columns, draws in zip(column_sets, all_draws, strict=True)
        ]
        # The evaluator gets all requests at once, so that it can share work between them.
        for predictions, draws in zip(self.evaluator.predict(requests), all_draws, strict=True):
            yield self._score(predictions, draws)

    def unshuffled(self, draws: Draws) -> LossesByMetric:
        """The losses of the same rows with nothing shuffled."""
        if self.evaluator.needs_own_baseline(draws.rows is not None):
            return next(self.losses([()], [draws]))
        known = {key: draws.at_rows(values) for key, values in self._predictions.items()}
        return self._score(known, draws)

    def close(self) -> None:
        """Give back whatever is held outside this process."""

    def _score(self, predictions: Predictions, draws: Draws) -> LossesByMetric:
        responses = self._read(predictions)  # such as labels, from a function's probabilities
        return [
            metric.losses(responses, draws, subsets)
            for metric, subsets in zip(self._metrics, self._subsets, strict=True)
        ]
