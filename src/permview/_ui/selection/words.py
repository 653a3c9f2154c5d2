"""The sentences and the table that every view of a selection shares."""

import math
from html import escape

import pandas as pd

from permview._results.pruning import Pruning, Size
from permview._ui.text.numbers import Format, column_format, count
from permview._ui.text.words import spelled

TITLE = "Feature selection"
READING = (
    "At each step the weakest fifth of the features was dropped, and the model was fitted again.",
    "A dropped feature need not be useless: a kept one may carry the same information.",
    "The size was chosen by looking at these scores, so its own is a little optimistic.",
)
_MOST_NAMES = 60


def metric_name(pruning: Pruning) -> str:
    return spelled(pruning.metric.removeprefix("neg_" if pruning.is_loss else ""))


def as_shown(pruning: Pruning, value: float, low: float, high: float) -> tuple[float, float, float]:
    """A loss is shown without the minus sign that makes it a score."""
    return (0 - value, 0 - high, 0 - low) if pruning.is_loss else (value, low, high)


def formatter(pruning: Pruning) -> Format:
    return column_format((size.score for size in pruning.sizes), decimals=3)


def summary(pruning: Pruning) -> str:
    """As in ``accuracy on 569 rows in 5 folds``."""
    clusters = f" of {count(pruning.n_clusters, 'cluster')}" * bool(pruning.n_clusters)
    data = f"{count(pruning.n_rows, 'row')}{clusters} in {count(pruning.n_folds, 'fold')}"
    return f"{metric_name(pruning)} on {data}"


def share(pruning: Pruning, size: Size) -> str:
    return f"{len(size.kept):,} of {count(len(pruning.names), 'feature')}"


def standing(pruning: Pruning, size: Size) -> str:
    """A size's score, and how it compares with the best."""
    text, best = formatter(pruning), pruning.best
    assert best
    score, *band = as_shown(pruning, size.score, size.low, size.high)
    own = f"{metric_name(pruning)} {text(score)}{_bracket(text, *band)}"
    so_far = "" if pruning.status == "done" else " so far"
    if size is best:
        return f"{own}, the best{so_far}."
    gap = text(0 - size.difference) + _bracket(
        text, 0 - size.difference_high, 0 - size.difference_low
    )
    side = "above" if pruning.is_loss else "below"
    return f"{own}. That is {gap} {side} the best{so_far}, with {count(len(best.kept), 'feature')}."


def rule(pruning: Pruning) -> str:
    within = "noise" if pruning.tolerance is None else f"{pruning.tolerance:g}"
    return f"the smallest set within {within} of the best{' so far' * (pruning.status != 'done')}"


def notes(pruning: Pruning) -> list[str]:
    """What the curve and its band mean."""
    covers = {
        "rows": "the choice of test rows, treated as independent",
        "clusters": "the choice of clusters",
    }.get(pruning.interval, "only the spread between folds")
    band = f"{pruning.confidence * 100:g}% intervals, covering {covers}."
    return [
        band if not any(math.isnan(size.low) for size in pruning.sizes) else "",
        "Each fold is scored on features that it chose without its test rows.",
        "The features listed were chosen on all rows.",
    ]


def table(pruning: Pruning) -> pd.DataFrame:
    """A row of text for each size."""
    text, rows = formatter(pruning), []
    for step, size in enumerate(pruning.sizes):
        score, low, high = as_shown(pruning, size.score, size.low, size.high)
        mark = "chosen" if size is pruning.chosen else "best" if size is pruning.best else ""
        band = "" if math.isnan(low) else f"{text(low)} to {text(high)}"
        rows.append(
            [f"{len(size.kept):,}", text(score), band, mark, listed(pruning.dropped(step), 6)]
        )
    return pd.DataFrame(
        rows, columns=["Features", metric_name(pruning), "Interval", "Note", "Dropped"]
    )


def listed(names: list[str], most: int = _MOST_NAMES) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    # A line break or a terminal's control code in a name would break the table.
    return ", ".join(n if n.isprintable() else repr(n)[1:-1] for n in names[:most]) + rest


def heading(pruning: Pruning) -> str:
    return f"{TITLE}: {summary(pruning)}{f' ({pruning.status})' * (pruning.status != 'done')}"


def verdict(pruning: Pruning) -> list[str]:
    """The chosen set, why it was chosen, and its score."""
    if not (size := pruning.chosen):
        return ["No size has been measured."]
    why = rule(pruning) if size is pruning.marked else "chosen in the chart"
    return [
        f"Keep {share(pruning, size)}, {why}: {listed([pruning.names[at] for at in size.kept])}.",
        f"Score: {standing(pruning, size)}",
    ]


def as_text(pruning: Pruning) -> str:
    frame = table(pruning)
    cells = [list(frame.columns), *frame.to_numpy().tolist()] if len(frame) else []
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = [
        "  ".join(map(format, row, (f"{'>>><<'[at]}{w}" for at, w in enumerate(widths)))).rstrip()
        for row in cells
    ]
    findings = [f"! {finding.message}" for finding in pruning.findings]
    parts = [heading(pruning), *verdict(pruning), *lines, *notes(pruning), *findings]
    return "\n".join(filter(None, parts))


def as_html(pruning: Pruning, image: str = "") -> str:
    """With an `image` of the curve, the table starts closed."""

    def row(tag: str, cells: list[str]) -> str:
        sides = ["right"] * 3 + ["left"] * 2
        pairs = zip(sides, map(escape, cells), strict=True)
        return "".join(f'<{tag} style="text-align:{side}">{text}</{tag}>' for side, text in pairs)

    frame = table(pruning)
    body = "".join(f"<tr>{row('td', cells)}</tr>" for cells in frame.to_numpy().tolist())
    head = row("th", list(frame.columns))
    numbers = (
        f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
        f"<p><small>{escape(' '.join(notes(pruning)))}</small></p>"
    )
    parts = [
        image or f"<p><b>{escape(heading(pruning))}</b></p>",
        *(f"<p>{escape(line)}</p>" for line in verdict(pruning)),
        f"<details><summary>Table</summary>{numbers}</details>" if image else numbers,
        *(f"<p>⚠ {escape(finding.message)}</p>" for finding in pruning.findings),
    ]
    # The classes keep MathJax from reading the text between two dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _bracket(text: Format, low: float, high: float) -> str:
    return "" if math.isnan(low) else f" ({text(low)} to {text(high)})"
