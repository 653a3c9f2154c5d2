"""What a method is, and the default one: shuffle one feature at a time."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

from permview._evaluators.base import Subject
from permview._evaluators.choose import Choice, Workload, choose
from permview._gauge import Gauge, Losses
from permview._problem import Problem
from permview._shuffles.rounds import Rounds
from permview._tally import Tally
from permview._types import Columns, Floats

Tallies = tuple[Tally, ...]
"""One feature's tally for each metric."""


class Job(NamedTuple):
    """One slice of work: these features, in these rounds."""

    features: list[int]
    span: range
    tallies: Sequence[Tallies]
    """Every feature's tallies so far."""
    taken: tuple[int, ...]
    """The features that a stepwise method has taken so far."""


class Plan:
    """A method applied to a problem. It keeps no progress: the engine does."""

    name = "single"
    most_rounds = 100
    """Where ``n_repeats="auto"`` stops at the latest."""
    fixed_rounds: int | None = None
    """Set where shuffling plays no part, so that more rounds would say nothing new."""
    together = False
    """Whether a job must hold every feature."""
    n_steps = 0
    """How many features a stepwise method takes."""
    cost = 1
    """Tables predicted for each feature and round."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.dealer = problem, problem.dealer
        self.action, self.caveat = problem.source.shuffle._action, problem.source.shuffle._caveat
        self._references: WeakKeyDictionary[Rounds, dict[Columns, Losses]] = WeakKeyDictionary()

    @property
    def subject(self) -> Subject:
        source = self.problem.source
        return Subject(source.model, source.table, source.predictions)

    def choose_evaluator(self, announce: Callable[[str], None]) -> Choice:
        problem, source = self.problem, self.problem.source
        repeats = problem.options.n_repeats
        workload = Workload(
            features=problem.columns,
            n_rounds=(self.fixed_rounds or (repeats if isinstance(repeats, int) else 10))
            * self.cost,
            disjoint=problem.disjoint and problem.options.method is None,
            predict_seconds=source.baseline.calls.seconds,
            n_threads=source.n_jobs,
            announce=announce,
            ranked=any(measure.ranks for measure in source.measures),
        )
        return choose(self.subject, workload, problem.options.engine, source.scorers)

    def measure(self, gauge: Gauge, job: Job) -> Iterator[Tallies]:
        """The new tallies of each of the job's features."""
        columns = [self.problem.columns[feature] for feature in job.features]
        dealt = self.dealer.deal(job.span, columns)
        shuffled = gauge.losses(list(zip(columns, dealt, strict=True)))
        for feature, rounds, losses in zip(job.features, dealt, shuffled, strict=True):
            base = self.reference(gauge, (), rounds)
            yield self.add(job.tallies[feature], rise(losses, base), base, rounds)

    def pick(self, effects: Floats) -> int:
        """The feature that a stepwise method takes next. Those already taken are NaN."""
        raise NotImplementedError

    def reference(self, gauge: Gauge, columns: Columns, rounds: Rounds) -> Losses:
        """Losses that many features are compared with, kept for as long as `rounds` is."""
        known = self._references.setdefault(rounds, {})
        if columns not in known:
            asks = [(columns, rounds)]
            known[columns] = next(gauge.losses(asks)) if columns else gauge.untouched(rounds)
        return known[columns]

    def add(self, tallies: Tallies, changes: Losses, base: Losses, rounds: Rounds) -> Tallies:
        each_metric = zip(self.problem.ledgers, tallies, changes, base, strict=True)
        return tuple(ledger.add(old, new, own, rounds) for ledger, old, new, own in each_metric)


class Method:
    """The user's choice of method. Its members are private because its subclasses are public."""

    def _plan(self, problem: Problem) -> Plan:
        raise NotImplementedError

    def _check_sets(self, problem: Problem) -> None:
        """Raise unless features can be shuffled on top of each other."""
        name = type(self).__name__
        if not problem.disjoint:
            raise ValueError(
                f"{name} needs groups that do not overlap. Give each column one group."
            )
        if not problem.source.shuffle._shared:
            raise ValueError(
                f"{name} needs one shuffle for all features, and {problem.source.shuffle!r} has "
                "one for each. Leave out method, or use a plain shuffle, Within or Blocks."
            )


def rise(after: Losses, before: Losses) -> Losses:
    return [new - old for new, old in zip(after, before, strict=True)]
