"""One lane's part in a picture: its bars, its weights and its tooltips."""

import math
from collections.abc import Mapping, Sequence

from permview._importance import words
from permview._importance.chart.data import Bar, WeightCell
from permview._importance.chart.entries import Entry, entries, set_entries
from permview._importance.record import Record
from permview._view.colors import NEGATIVE, POSITIVE, lane_color, shade
from permview._view.labels import cut, listed, printable
from permview._view.numbers import column_format, finite, interval, number

_OPACITY = {"helps": 1.0, "harms": 1.0, "not judged": 1.0, "pending": 0.75}
_PALE = 0.4
_ABSENT: Bar = {
    "lane": 0,
    "value": None,
    "low": None,
    "high": None,
    "folds": [],
    "negative": False,
    "color": "",
    "opacity": 0,
    "text": "absent",
    "note": "",
    "brief": "",
    "verdict": "",
    "overruled": False,
}
"""In the lane of a result that lacks the feature."""
_MIXED_SIGNS: WeightCell = {"share": 0, "shade": 0, "text": "+ and −", "spread": "", "shift": ""}
TAG_CHARS, _BRIEF_CHARS = 18, 7
"""The room for a result's label beside its bars, in a wide and in a narrow chart."""


class Series:
    def __init__(self, label: str, record: Record, sets: Mapping[str, tuple[str, ...]]) -> None:
        self.label, self.record = printable(label), record
        self._tag = self._brief = self.label
        self.neutral = self.record.neutral
        features = entries(record)
        self.entries = set_entries(record, sets, features) | features
        """Sets come first, so that they win a tie in rank."""
        weights = [abs(each.weight) for each in self.entries.values() if math.isfinite(each.weight)]
        self._largest_weight = max(weights, default=0.0) or 1.0
        self._weight_text = column_format(weights)
        self._text = column_format((each.importance for each in self.entries.values()), decimals=3)

    @staticmethod
    def align(series: Sequence["Series"]) -> None:
        """Give the lanes one number format, and labels that fit and differ."""
        values = (entry.importance for each in series for entry in each.entries.values())
        text, labels = column_format(values, decimals=3), [each.label for each in series]
        tags, briefs = cut(labels, TAG_CHARS), cut(labels, _BRIEF_CHARS)
        for each in series:
            each._text, each._tag, each._brief = text, tags[each.label], briefs[each.label]

    def bar(self, entry: Entry) -> Bar:
        """A row's only bar. Its sign gives its colour, and its note is the verdict."""
        negative, verdict = entry.importance < self.neutral, entry.verdict
        note = {
            "pending": "",
            "not judged": "",
            "unclear": "within noise" if negative else "unclear",
        }
        harms = verdict == "harms"
        return {
            "lane": 0,
            "value": finite(entry.importance),
            "low": finite(entry.low),
            "high": finite(entry.high),
            "folds": [value for value in entry.folds if math.isfinite(value)],
            "negative": negative,
            "color": NEGATIVE if negative else POSITIVE,
            "opacity": _PALE if negative and not harms else _OPACITY.get(verdict, _PALE),
            "text": self._text(entry.importance).replace("-", "−"),
            "note": note.get(verdict, verdict),
            "brief": "harms" if harms else "",
            "verdict": verdict,
            "overruled": entry.overruled,
        }

    def lane_bar(self, name: str, lane: int) -> Bar:
        """One of several bars in a row. Its note names its lane."""
        bar = self.bar(self.entries[name]) if name in self.entries else _ABSENT
        note = f"{self._tag} · harms" if bar["verdict"] == "harms" else self._tag
        return bar | {
            "lane": lane,
            "color": lane_color(lane),
            "note": note,
            "brief": bar["brief"] or self._brief,
        }

    def weight(self, entry: Entry) -> WeightCell | None:
        if not math.isfinite(entry.weight):
            is_mixed = entry.is_set and self.record.weights.values is not None
            return _MIXED_SIGNS if is_mixed else None
        share, spread = entry.weight / self._largest_weight, self._weight_text(entry.spread)
        arrow = "▲" if entry.weight_rank < entry.rank else "▼"
        return {
            "share": share,
            "shade": shade(share),
            "text": self._weight_text(entry.weight).replace("-", "−"),
            "spread": "in all" if entry.is_set else spread and f"± {spread}",
            "shift": f"{arrow} #{entry.weight_rank}" if self._disagrees(entry) else "",
        }

    def tip(self, entry: Entry) -> dict[str, str]:
        if not entry.repeats:
            return {"Importance": "not measured yet"}
        importance, weight = number(entry.importance), number(entry.weight)
        if entry.is_set:
            columns, weight = "", f"{weight}, the sum of its members'"
        else:
            columns = listed(entry.members, 6) if len(entry.members) > 1 else ""
            importance, weight = (
                f"{importance}, rank {entry.rank}",
                f"{weight}, rank {entry.weight_rank}",
            )
        tip = {
            "Columns": columns,
            "Importance": importance,
            f"{self.record.confidence * 100:g}% interval": _interval(entry),
            "Folds": ", ".join(filter(None, map(number, entry.folds[:10]))),
            "Verdict": self._verdict(entry),
            "Repeats": "" if self.record.method.exact else f"{entry.repeats:,}",
            "Own weight": weight if math.isfinite(entry.weight) else "",
        }
        return {key: text for key, text in tip.items() if text}

    def brief_tip(self, name: str) -> str:
        if (entry := self.entries.get(name)) is None:
            return "not in this result"
        return " · ".join(filter(None, [number(entry.importance), _interval(entry), entry.verdict]))

    def _disagrees(self, entry: Entry) -> bool:
        """Whether one ranking has the feature near the top, and the other far from there."""
        best = min(entry.rank, entry.weight_rank)
        comparable = entry.verdict != "pending" and not self.record.order
        return comparable and best <= 5 and entry.gap >= max(3, 2 * best)

    def _verdict(self, entry: Entry) -> str:
        if entry.verdict == "pending":
            return "pending until the run ends"
        if entry.verdict == "unclear" and self.record.first.interval == "shuffles":
            return "withheld: the interval covers only the shuffles"
        if entry.overruled:
            return f"unclear: the interval {words.overruled(self.record)}"
        if entry.verdict == "negligible":
            return f"negligible: {words.NEGLIGIBLE_MEANING}"
        return entry.verdict


def _interval(entry: Entry) -> str:
    text = interval(entry.low, entry.high)
    return f"{text}, driven by a few rows" if text and entry.few_rows else text
