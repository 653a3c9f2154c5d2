"""Picks the fastest evaluator that gives the model's own answers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from permview._base.finding import Finding
from permview._metrics.scorers import Opaque
from permview._predict.base import Baseline, Evaluator, Request, Unsupported, Workload
from permview._predict.batched import Batched
from permview._predict.families import FAMILY_PATHS, FastPath
from permview._predict.pipeline import Transformed, split_pipeline
from permview._predict.plain import Plain
from permview._predict.probe import gap, probe

__all__ = ["Choice", "Workload", "choose"]


class Choice(NamedTuple):
    evaluator: Evaluator
    reason: str
    findings: tuple[Finding, ...] = ()
    advice: str = ""
    """What the user could change to make a long run faster."""


def _pipeline_path(baseline: Baseline, workload: Workload) -> Evaluator | None:
    """Transform once, and give the last step whichever evaluator suits it."""
    if (split := split_pipeline(baseline)) is None:
        return None
    features = [outputs for columns in workload.features if (outputs := split.outputs(columns))]
    last = choose(split.last, replace(workload, features=features), "auto", ())
    if isinstance(last.evaluator, Plain):
        raise Unsupported("the pipeline's last step needs whole tables")
    why = last.reason.partition(": ")[2] if isinstance(last.evaluator, Batched) else ""
    return Transformed(split, last.evaluator, why, last.findings)


FAST_PATHS: list[FastPath] = [_pipeline_path, *FAMILY_PATHS]


def choose(
    baseline: Baseline, workload: Workload, engine: str, scorers: Sequence[Opaque]
) -> Choice:
    if scorers:
        reason = f"plain: the scorer {scorers[0].name!r} needs the model and whole tables"
        return Choice(Plain(baseline, scorers), reason)
    if engine == "plain":
        return Choice(Plain(baseline), "plain: as asked")
    why = "as asked" if engine == "batched" else "this model has no faster path"
    for fast_path in FAST_PATHS if engine == "auto" else ():
        try:
            if evaluator := fast_path(baseline, workload):
                if not evaluator.is_checked:
                    _verify(evaluator, baseline, workload)
                reason = f"{evaluator.name}: checked against the model"
                return Choice(
                    evaluator,
                    "; ".join(filter(None, [reason, evaluator.remark])),
                    evaluator.findings,
                )
        except Unsupported as refusal:
            why = str(refusal)
    return _batched_if_safe(baseline, workload, why)


def _verify(evaluator: Evaluator, baseline: Baseline, workload: Workload) -> None:
    rng, n = np.random.default_rng(0), baseline.table.n_rows
    rows = rng.permutation(n)[None, :16]
    features = [workload.features[at] for at in rng.permutation(len(workload.features))[:16]]
    requests = [Request(columns, rng.integers(n, size=rows.shape), rows) for columns in features]
    for ours, theirs in zip(
        evaluator.predict(requests), Batched(baseline).predict(requests), strict=True
    ):
        if gap(ours, theirs) is None:
            raise Unsupported(f"the {evaluator.name} path disagreed with the model on sample rows")


def _batched_if_safe(baseline: Baseline, workload: Workload, why: str) -> Choice:
    found = probe(baseline, workload.features)
    if found.obstacle:
        return Choice(Plain(baseline), f"plain: {found.obstacle}", found.findings)
    evaluator = Batched(baseline, 2 * found.noise, found.call_seconds)
    return Choice(evaluator, f"batched: {why}", found.findings)
