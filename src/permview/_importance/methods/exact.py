"""When ``n_repeats="exact"`` is possible, and what it costs. `_core.exact` does the work."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from permview._importance.methods.base import Plan
from permview._inputs import Inputs
from permview._predict.base import Evaluator
from permview._predict.choose import Choice
from permview._predict.plain import Plain
from permview._predict.probe import probe

MAX_ROWS = 100_000_000
"""The most rows that exact mode will have predicted."""
_INSTEAD = "Use n_repeats='auto'"


class ExactPlan(Plan):
    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs)
        if why := objection(inputs):
            raise ValueError(f"n_repeats='exact' {why}.")
        self.description = replace(
            self.description, title="Exact permutation importance", exact=True
        )
        self._choice: Choice | None = None
        n, n_features = inputs.shuffler.n_scored, len(inputs.features)
        self.cost = n
        if n * n * n_features <= MAX_ROWS:
            tables = tables_needed(inputs, Plain(self.baseline))
        else:  # it takes a shortcut, or few distinct values, to be within the limit
            tables = tables_needed(inputs, self.choose_evaluator(lambda _: None).evaluator)
        if tables * n > MAX_ROWS:
            raise ValueError(
                f"n_repeats='exact' would predict each of {n:,} rows with every distinct value of "
                f"every feature, which is past the limit of {MAX_ROWS:,} predictions. {_INSTEAD}, "
                "or pass fewer rows or features."
            )
        self.cost = -(-tables // n_features)

    def choose_evaluator(self, announce: Callable[[str], None]) -> Choice:
        self._choice = self._choice or super().choose_evaluator(announce)
        findings = self._choice.findings
        if self.inputs.options.engine == "plain":  # it was not probed
            findings = probe(self.baseline, self.inputs.features.columns).findings
        if any(finding.kind == "batch_dependent" for finding in findings):
            raise ValueError(
                "n_repeats='exact' needs a model that predicts each row on its own, and this one "
                f"depends on the other rows in the call. {_INSTEAD}."
            )
        return self._choice


def objection(inputs: Inputs) -> str:
    """Why these options have no exact form, if they have none."""
    if inputs.options.method is not None:
        return f"measures one feature at a time. {_INSTEAD}, or leave out method"
    if inputs.shuffler.samples:
        return f"uses every row. {_INSTEAD}, or leave out max_samples"
    if not inputs.rows.shuffle._uniform:
        return f"is the mean of plain shuffles. {_INSTEAD}, or leave out shuffle"
    for metric in inputs.scoring.metrics:
        if not metric.is_row_mean:
            return (
                f"needs a mean of per-row losses, which {metric.name} is not. {_INSTEAD}, or "
                "scoring='accuracy', 'neg_log_loss', 'neg_brier_score', 'r2', "
                "'neg_mean_squared_error' or 'neg_mean_absolute_error'"
            )
    return ""


def tables_needed(inputs: Inputs, evaluator: Evaluator) -> int:
    """The work of exact mode, in repeats of one feature. Counting stops once it is too much."""
    tables = 0
    for columns in inputs.features.columns:
        n_levels = int(evaluator.levels(columns).max()) + 1
        is_swept = inputs.features.are_disjoint and evaluator.can_sweep(columns)
        # A sweep was measured to cost about as much as 8 tables, and more with many levels.
        tables += 8 + n_levels // 256 if is_swept else n_levels
        if tables * inputs.shuffler.n_scored > MAX_ROWS:
            break
    return tables


def tables_if_allowed(inputs: Inputs, evaluator: Evaluator) -> float:
    """`tables_needed`, or infinity where exact mode would refuse."""
    tables = np.inf if objection(inputs) else tables_needed(inputs, evaluator)
    return tables if tables * inputs.shuffler.n_scored <= MAX_ROWS else np.inf
