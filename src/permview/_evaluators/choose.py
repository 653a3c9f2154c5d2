"""Picks the fastest evaluator that gives the model's own answers."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from permview._evaluators.base import Evaluator, Request, Subject, Unsupported, Workload
from permview._evaluators.batched import Batched
from permview._evaluators.linear import linear_path
from permview._evaluators.pipeline import Transformed, split_pipeline
from permview._evaluators.plain import Plain
from permview._evaluators.probe import gap, probe
from permview._evaluators.trees import tree_path
from permview._metrics.scorers import Opaque
from permview._record import Finding

__all__ = ["Choice", "Workload", "choose"]


class Choice(NamedTuple):
    evaluator: Evaluator
    reason: str
    findings: tuple[Finding, ...] = ()


def _pipeline_path(subject: Subject, workload: Workload) -> Evaluator | None:
    """Transform once, and give the last step whichever evaluator suits it."""
    if (split := split_pipeline(subject)) is None:
        return None
    features = [outputs for columns in workload.features if (outputs := split.outputs(columns))]
    last = choose(split.last, replace(workload, features=features), "auto", ())
    if isinstance(last.evaluator, Plain):
        raise Unsupported("the pipeline's last step needs whole tables")
    why = last.reason.partition(": ")[2] if isinstance(last.evaluator, Batched) else ""
    return Transformed(split, last.evaluator, why, last.findings)


FAST_PATHS: list[Callable[[Subject, Workload], Evaluator | None]] = [
    _pipeline_path,
    linear_path,
    tree_path,
]
"""Each gives None for a model of another family, or raises `Unsupported`."""


def choose(subject: Subject, workload: Workload, engine: str, scorers: Sequence[Opaque]) -> Choice:
    if scorers:
        reason = f"plain: the scorer {scorers[0].name!r} needs the model and whole tables"
        return Choice(Plain(subject, scorers), reason)
    if engine == "plain":
        return Choice(Plain(subject), "plain: as asked")
    why = "as asked" if engine == "batched" else "this model has no faster path"
    for fast_path in FAST_PATHS if engine == "auto" else ():
        try:
            if evaluator := fast_path(subject, workload):
                if not evaluator.is_checked:
                    _verify(evaluator, subject, workload)
                reason = f"{evaluator.name}: checked against the model"
                return Choice(
                    evaluator,
                    "; ".join(filter(None, [reason, evaluator.remark])),
                    evaluator.findings,
                )
        except Unsupported as refusal:
            why = str(refusal)
    return _batched_if_safe(subject, workload, why)


def _verify(evaluator: Evaluator, subject: Subject, workload: Workload) -> None:
    rng, n = np.random.default_rng(0), subject.table.n_rows
    rows = rng.permutation(n)[None, :16]
    features = [workload.features[at] for at in rng.permutation(len(workload.features))[:16]]
    requests = [Request(columns, rng.integers(n, size=rows.shape), rows) for columns in features]
    for ours, theirs in zip(
        evaluator.predict(requests), Batched(subject).predict(requests), strict=True
    ):
        if gap(ours, theirs) is None:
            raise Unsupported(f"the {evaluator.name} path disagreed with the model on sample rows")


def _batched_if_safe(subject: Subject, workload: Workload, why: str) -> Choice:
    found = probe(subject, workload.features)
    if found.obstacle:
        return Choice(Plain(subject), f"plain: {found.obstacle}", found.findings)
    evaluator = Batched(subject, 2 * found.noise, found.call_seconds)
    return Choice(evaluator, f"batched: {why}", found.findings)
