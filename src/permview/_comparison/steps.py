"""The scores of compared results and their differences, as they are shown."""

import math
from collections import defaultdict
from collections.abc import Mapping

from permview._comparison.scores import Score, scores
from permview._importance.chart.data import Change, Step
from permview._importance.record import Record
from permview._view.colors import lane_color
from permview._view.labels import ROOMS, by_room, printable, quoted
from permview._view.numbers import column_format, finite

_SIGNS = {"better": "✓", "worse": "✗", "same": "=", "unclear": "?"}


class Changes:
    """Of records with one metric. A loss and its changes have the loss's sign, everywhere."""

    def __init__(self, records: Mapping[str, Record]) -> None:
        first = next(iter(records.values()))
        self._sign, self._confidence = -1 if first.first.sense == "loss" else 1, first.confidence
        self.from_first = self.from_previous = list(scores(records))
        self.against = {"Against the first": self.from_first}
        if len(records) > 2:
            self.from_previous = list(scores(records, against="previous"))
            self.against = {"Against the previous": self.from_previous} | self.against
        self._values = [self._sign * each.score for each in self.from_first]
        self.scores = list(map(column_format(self._values, decimals=3), self._values))
        compared = [each for own in self.against.values() for each in own if _is_compared(each)]
        ends = [end for each in compared for end in (each.low, each.high)]
        self._text = column_format(ends, decimals=3)

    def difference(self, score: Score) -> str:
        return self._signed(self._sign * score.difference) if _is_compared(score) else ""

    def interval(self, score: Score) -> str:
        return " to ".join(map(self._signed, self._ends(score))) if _is_compared(score) else ""

    def verdict(self, score: Score) -> str:
        if score.verdict == "reference":
            return ""
        if not _is_compared(score):
            return "not compared"
        return "same" if score.verdict == "no worse" else score.verdict  # there is no tolerance

    def caveats(self) -> list[str]:
        """Why some scores are not paired, or not compared."""
        labels = defaultdict[str, dict[str, None]](dict)
        for each in (*self.from_previous, *self.from_first):
            if each.caveat:
                how = "is not paired" if _is_compared(each) else "is not made"
                labels[f"{how}: {each.caveat}"][each.label] = None
        return [f"A comparison of {quoted(list(own))} {why}." for why, own in labels.items()]

    def steps(self) -> list[Step]:
        """For the small chart of score by step."""
        starts = [math.nan, *self._values[:-1]]
        spans = [
            [value, start, *(start + end for end in self._ends(score))]
            if _is_compared(score)
            else [value, math.nan, math.nan, math.nan]
            for value, start, score in zip(self._values, starts, self.from_previous, strict=True)
        ]
        known = [x for span in spans for x in span if math.isfinite(x)] or [0]
        left, length = min(known), max(known) - min(known)
        labels = [printable(each.label) for each in self.from_first]
        short, steps = by_room(labels), list[Step]()
        for at, label in enumerate(labels):
            place, before, low, high = (finite((x - left) / (length or 1)) for x in spans[at])
            own = {name: each[at] for name, each in self.against.items() if at}
            tips = {name: self._tip(score) for name, score in own.items()}
            steps.append(
                {
                    "label": label,
                    "short": short.get(label, [label] * len(ROOMS)),
                    "color": lane_color(at),
                    "score": self.scores[at].replace("-", "−"),
                    "place": place,
                    "before": before,
                    "low": low,
                    "high": high,
                    "changes": list(map(self._change, own.values())),
                    "tip": {"title": label, "Score": self.scores[at], **tips},
                }
            )
        return steps

    def _change(self, score: Score) -> Change:
        verdict = self.verdict(score)
        return {
            "text": self.difference(score) or "n/a",
            "verdict": verdict if _is_compared(score) else "",
            "sign": _SIGNS.get(verdict, ""),
            "clear": verdict in ("better", "worse"),
        }

    def _tip(self, score: Score) -> str:
        if not _is_compared(score):
            return f"not compared: {score.caveat}"
        interval = f"{self._confidence * 100:g}% interval {self.interval(score)}"
        return f"{self.difference(score)}, {self.verdict(score)} ({interval})"

    def _ends(self, score: Score) -> list[float]:
        return sorted([self._sign * score.low, self._sign * score.high])

    def _signed(self, value: float) -> str:
        return f"{'+' if value > 0 else ''}{self._text(value)}".replace("-", "−")


def _is_compared(score: Score) -> bool:
    return not math.isnan(score.low)
