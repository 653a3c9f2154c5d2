"""Findings about the test rows: whether the intervals' assumptions hold for them."""

import re
from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from permview._adapters.data.columns import as_codes, ordered_values
from permview._base.finding import Finding, listed
from permview._base.types import Floats
from permview._importance.findings.evidence import Facts

_ID = re.compile(r"(?i:(^|[\W_])(id|uuid|qid)|^id[\W_].*)$|[a-z](Id|ID)$")
_MOST_ROWS = 5_000
_MOST_COLUMNS = 6


def no_verdict(facts: Facts) -> Iterator[Finding]:
    if facts.evidence.no_verdict and facts.estimates.changed.any():
        yield Finding(
            "no_verdict",
            (),
            "No verdict is given, as the intervals leave out the choice of test rows. That is "
            f"because {facts.evidence.no_verdict}.",
        )


def dependent_rows(facts: Facts) -> Iterator[Finding]:
    if facts.record.n_clusters or facts.record.method.ordered or not facts.labelled:
        return
    if facts.evidence.table.n_rows < 40:
        return
    signs = (_repeated_index, _id_column, _repeated_rows, _alike_neighbours)
    if found := next(filter(None, (sign(facts) for sign in signs)), None):
        sign, step = found
        yield Finding(
            "dependent_rows",
            (),
            f"{sign} The intervals treat rows as independent, and are too narrow if they are "
            f"not. {step}",
        )


def few_clusters(facts: Facts) -> Iterator[Finding]:
    if (own := facts.evidence.own_share) > 0.15:
        step = "fewer folds, or more clusters" if facts.record.folds else "more clusters"
        yield Finding(
            "few_clusters",
            (),
            f"About {own:.0%} of the shuffled values come from the row's own cluster, so a feature "
            f"that is steady within clusters looks that much too small. Use {step}.",
        )


def uneven_weights(facts: Facts) -> Iterator[Finding]:
    if (weights := facts.evidence.sample_weight) is None:
        return
    weights = weights[weights > 0] / weights.max()
    effective = weights.sum() ** 2 / (weights**2).sum()
    # The second count is of the rows that the standard error itself rests on.
    if effective < len(weights) / 5 and (weights**2).sum() ** 2 / (weights**4).sum() < 10:
        yield Finding(
            "uneven_weights",
            (),
            f"The sample weights are so uneven that {len(weights):,} rows count like "
            f"{effective:,.0f}, and the intervals are likely too narrow. Cap the largest weights, "
            "or test on more rows.",
        )


_Sign = tuple[str, str] | None
"""What was seen, and what to do."""


def _repeated_index(facts: Facts) -> _Sign:
    index = facts.evidence.table.index
    for name, level in () if index is None else enumerate(index.names):
        if _repeats(index.get_level_values(name)):  # type: ignore[union-attr]
            given = "X.index" if level is None else repr(level)
            given = f"X.index.get_level_values({name})" if level is None and name else given
            return (
                "X's index labels repeat.",
                f"If such rows belong together, pass clusters={given}.",
            )
    return None


def _id_column(facts: Facts) -> _Sign:
    for at, label in enumerate(facts.evidence.labels):
        if _ID.search(label) and _repeats(facts.evidence.table.codes((at,))):
            return (
                f"{listed([label])} looks like an id, and its values repeat.",
                f"If such rows belong together, pass clusters={label!r}.",
            )
    return None


def _repeated_rows(facts: Facts) -> _Sign:
    """Two measurements that take many values repeat together only if rows are copied."""
    columns = [values for values in _leading(facts) if (values % 1 > 0).any()]
    codes = [(pd.factorize(values)[0], values) for values in columns]
    codes = [(each, values) for each, values in codes if each.max() >= 20 and _repeats(each)]
    for (first, one), (second, other) in combinations(codes, 2):
        pairs = len(np.unique(first * len(first) + second))
        is_twin = abs(_rank_correlation(one, other)) > 0.99
        if pairs <= 1.1 * min(first.max(), second.max()) + 1 and not is_twin:
            return (
                "Many rows repeat the values of another.",
                "If they come from the same person or thing, pass clusters= with its id.",
            )
    return None


def _alike_neighbours(facts: Facts) -> _Sign:
    y = facts.evidence.y
    series = _leading(facts)
    if y is not None and y.ndim == 1 and not y.dtype.names:
        series.append((y if y.dtype.kind in "fiub" else pd.factorize(y)[0])[:_MOST_ROWS] * 1.0)
        if _is_sorted(series[-1]):  # then neighbours are alike in any table
            return None
    for values in (each[:1_000] for each in series):
        limit = max(0.35, 5 / np.sqrt(len(values)))
        if not _is_sorted(values) and _rank_correlation(values[1:], values[:-1]) > limit:
            return (
                "Neighbouring rows are alike.",
                "If rows come in groups, pass clusters=. If they are in time order, pass "
                "shuffle=permview.Blocks(size).",
            )
    return None


def _leading(facts: Facts) -> list[Floats]:
    """The first rows of the most important columns that hold numbers."""
    features = (facts.evidence.features[at] for at in np.argsort(-facts.effects)[:_MOST_COLUMNS])
    columns = (facts.evidence.table.column(each.columns[0])[:_MOST_ROWS] for each in features)
    values = map(ordered_values, columns)
    return [np.nan_to_num(each) for each in values if each is not None]


def _repeats(labels: object) -> bool:
    n_labels = int(as_codes(pd.Series(labels)).max()) + 1
    return 5 <= n_labels <= len(labels) / 1.5  # type: ignore[arg-type]


def _is_sorted(values: Floats) -> bool:
    return bool((values[1:] >= values[:-1]).all() or (values[1:] <= values[:-1]).all())


def _rank_correlation(first: Floats, second: Floats) -> float:
    one, other = (
        pd.Series(each).rank().to_numpy() - (len(each) + 1) / 2 for each in (first, second)
    )
    return float(one @ other / (np.sqrt((one @ one) * (other @ other)) or 1))
