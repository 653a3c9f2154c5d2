"""Is one model better than another? The difference in score, with its interval and a verdict."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from permview._importance.chart.view import shared_metrics
from permview._importance.record import Record, Subject
from permview._stats.contributions import Contributions, interval, sum_of
from permview._stats.folds import SCORE_WIDEN
from permview._stats.scores import PRECISION, OfSets


class Score(NamedTuple):
    """One result's score under one metric, against another result's."""

    label: str
    metric: str
    score: float
    difference: float
    low: float
    high: float
    paired: bool
    verdict: str
    caveat: str
    """Why the two are not paired, or not compared at all."""


def references(labels: Sequence[str], against: str | None) -> dict[str, str]:
    """The label that each is set against. The reference has its own."""
    if against == "previous":
        return dict(zip(labels, [labels[0], *labels], strict=False))
    if against is not None and not (isinstance(against, str) and against in labels):
        known = ", ".join(map(repr, labels))
        raise ValueError(f"against must be 'previous' or a label ({known}), not {against!r}.")
    return dict.fromkeys(labels, against or labels[0])


def scores(
    records: Mapping[str, Record], tolerance: float = 0.0, against: str | None = None
) -> Iterator[Score]:
    """For each result, and each metric that all of them have."""
    for label, other in references(list(records), against).items():
        for name in shared_metrics(records.values()):
            own = records[label].only(name)
            if label == other:
                score = own.first.baseline
                yield Score(label, name, score, 0.0, np.nan, np.nan, True, "reference", "")
            else:
                yield _against(label, own, records[other].only(name), tolerance)


def _against(label: str, record: Record, reference: Record, tolerance: float) -> Score:
    new, old = record.first, reference.first
    difference = new.baseline - old.baseline
    score = Score(label, new.metric, new.baseline, difference, np.nan, np.nan, False, "unclear", "")
    if why := _objection(record, reference):
        return score._replace(caveat=why)
    assert new.score_parts and old.score_parts
    paired, rounding = _are_paired(record, reference), 0.0
    if paired:
        difference = _paired_difference(record, reference)
        parts = replace(new.score_parts, c=new.score_parts.c - old.score_parts.c)
        rounding = PRECISION * float(np.linalg.norm(new.score_parts.c)) if difference else 0.0
    else:
        parts = _independent(new.score_parts, old.score_parts)
    widen = (SCORE_WIDEN, SCORE_WIDEN) if record.folds or reference.folds else (1.0, 1.0)
    low, high, _ = interval(difference, OfSets(**vars(parts)), record.confidence, widen)
    low, high = low - rounding, high + rounding
    score = score._replace(difference=difference, low=low, high=high, paired=paired)
    if not paired and (doubt := _doubt(record, reference)):
        return score._replace(caveat=doubt)
    if low > 0:
        verdict = "better"
    elif low > -tolerance or low == high == 0:
        verdict = "no worse"
    else:
        verdict = "worse" if high < 0 else "unclear"
    caveat = "" if paired else "the rows, clusters or folds differ"
    return score._replace(verdict=verdict, caveat=caveat)


def _are_paired(record: Record, reference: Record) -> bool:
    new, old = (
        (each.first.fingerprint, each.n_rows, each.first.score_parts and each.first.score_parts.n)
        for each in (record, reference)
    )
    return new == old


def _paired_difference(record: Record, reference: Record) -> float:
    new, old = record.first.baseline, reference.first.baseline
    if record.folds and reference.folds and not (record.first.subject and reference.first.subject):
        # Format 2 took the mean of the folds' scores, which is not the score of all their rows.
        means = [np.mean([f.first.baseline for f in each.folds]) for each in (record, reference)]
        new, old = map(float, means if np.isfinite(means).all() else (new, old))
    return 0.0 if math.isclose(new, old, rel_tol=1e-12) else new - old


def _objection(record: Record, reference: Record) -> str:
    """Why the two scores cannot be compared at all."""
    new, old = record.first, reference.first
    if new.sense not in ("score", "loss"):
        return "this is no score"
    if np.isnan(new.baseline - old.baseline):
        return "a model is not fitted yet"
    names_differ = (new.scorer, new.sense) != (old.scorer, old.sense)
    if (names_differ and new.fingerprint and old.fingerprint) or (
        new.subject and old.subject and new.subject.metric != old.subject.metric
    ):
        return "the label stands for two different metrics, or one with different arguments"
    if "shuffles" in (new.interval, old.interval):
        return "the metric has no interval over rows here"
    if not (new.fingerprint and old.fingerprint):
        return "one result is from an older permview, or from PermutationImportance. Run it again"
    if not (new.score_parts and old.score_parts):
        return "one result has too few rows, or is a segment from an older permview"
    if _are_paired(record, reference):
        return ""
    if new.subject and old.subject and new.subject.y == old.subject.y:
        return ""
    if record.target != reference.target:
        return "the two are scored on different classes or outputs"
    if new.subject and old.subject:
        return _other_y(new.subject, old.subject, min(record.n_rows, reference.n_rows))
    return ""


def _other_y(new: Subject, old: Subject, n_rows: int) -> str:
    """Two different y may be other rows of one quantity. This says why they are not."""
    shared = len(set(new.column_orders) & set(old.column_orders))
    fewest = min(len(set(each.column_orders)) for each in (new, old))
    if (new.y_order and new.y_order == old.y_order) or 2 * shared >= max(fewest, 1):
        return "the rows are the same but y differs, so the scores measure different things"
    if (new.y_size is None) != (old.y_size is None):
        return "one y holds classes and the other amounts"
    if new.y_size and old.y_size:
        narrow, wide = sorted([new.y_size[1], old.y_size[1]])
        chance = 1 + 3 / math.sqrt(n_rows)
        if abs(new.y_size[0] - old.y_size[0]) > narrow * chance or wide > 2 * narrow * chance:
            return "y differs too much in level or spread for the scores to have one scale"
    return ""


def _doubt(record: Record, reference: Record) -> str:
    """Why a difference between scores that are not paired may say nothing of the models."""
    new, old = record.first.subject, reference.first.subject
    if new and old:
        grouping = {(each.n_clusters, each.first.assumed) for each in (record, reference)}
        if record.folds and reference.folds and new.y == old.y and len(grouping) > 1:
            return (
                "the folds keep different rows together, which alone changes a score. Give both "
                "the same clusters"
            )
        is_reweighted = new.y == old.y and new.weights != old.weights
        return "the rows' weights differ, so no model is called better" * is_reweighted
    if record.n_rows == reference.n_rows:
        return "the rows, folds or y differ, and an older permview did not keep which"
    return ""


def _independent(first: Contributions, second: Contributions) -> Contributions:
    """The difference of two means of separate rows."""
    parts = [replace(each, c=each.c * np.sqrt(each.overlap)) for each in (first, second)]
    parts[1] = replace(parts[1], c=-parts[1].c)
    both = sum_of(parts)
    if both.shares is None:  # blocks have few degrees of freedom, and set the limit
        return replace(both, n=min(each.n - each.n_means for each in parts) + 1, n_means=1)
    return replace(both, shares=both.shares / 2)
