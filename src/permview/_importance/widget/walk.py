"""The steps of "Watch one shuffle": one real repeat of the run, from its rows to its dot."""

import math
from decimal import Decimal

import numpy as np

from permview._base.types import Columns
from permview._importance import words
from permview._importance.compute.replay import CLASS_REPEATS, WHOLE_TABLE, Replay, rotation
from permview._importance.record import Record
from permview._importance.widget import groups
from permview._importance.widget.details import MOST_POINTS, find, repeats_of
from permview._importance.widget.messages import Dots, Listing, Walk
from permview._importance.widget.walk_table import MOST_COLUMNS, WalkTable, texts
from permview._inputs import Inputs
from permview._view.labels import printable, spelled
from permview._view.numbers import column_format, count, number

_SQUARED = "its squared error"
_ROW_LOSSES = {
    "accuracy": "1 if its prediction is wrong",
    "r2": _SQUARED,
    "neg_mean_squared_error": _SQUARED,
    "d2_brier_score": _SQUARED,
    "neg_brier_score": _SQUARED,
    "neg_mean_absolute_error": "the size of its error",
    "neg_log_loss": "minus the logarithm of its true class's probability",
}


class WalkThrough:
    """Of the feature or set `name`, in the first metric of `record`."""

    def __init__(self, inputs: Inputs, record: Record, name: str, repeat: int) -> None:
        if (found := find(record, name)) is None:
            raise ValueError(f"There is no feature {name!r} in this run.")
        self._inputs, self._record, self._name = inputs, record, f"“{printable(name)}”"
        self._metric = {each.name: each for each in inputs.scoring.metrics}[record.first.metric]
        self._columns = self._positions(groups.columns_of(record, name))
        self._replay = replay = Replay(inputs, self._columns, self._metric)
        self._mean = float(found[0].first.mean[found[1]])
        # A method combines several shuffles in a repeat, and a size is taken of the rows' means.
        is_plain = inputs.options.method is None and self._metric.is_score
        self._dots = repeats_of(*found) if is_plain and not record.method.exact else []
        n_rows = inputs.table.n_rows
        self._rotates = is_plain and record.method.exact and n_rows <= WHOLE_TABLE
        if self._rotates:
            every = [replay.repeat(rotation(n_rows, step + 1)) for step in range(n_rows)]
            self._dots, self._at = [each.importance for each in every], repeat % n_rows
            self._repeat = every[self._at]
        else:
            self._at = repeat % self._count
            self._repeat = replay.repeat(replay.draws(range(self._at, self._at + 1)))
        self._is_plain = is_plain
        self._table = WalkTable(inputs, self._repeat, self._columns, self._related(name))

    def message(self) -> Walk:
        return {
            "repeat": self._at,
            "count": self._count,
            "steps": [
                {"name": "rows", "title": "Rows", "text": self._on_rows()},
                {"name": "shuffle", "title": "Shuffle", "text": self._on_shuffle()},
                {"name": "predict", "title": "Predict", "text": self._on_predictions()},
                {"name": "score", "title": "Score", "text": self._on_score()},
                {"name": "repeat", "title": "Repeat", "text": self._on_repeats()},
            ],
            "columns": self._table.columns(),
            "donors": self._table.donors(),
            "pairs": self._table.pairs(),
            "score": self._score(),
            "dots": self._dot_plot(),
            "by_class": self._by_class(),
        }

    @property
    def _count(self) -> int:
        return min(max(len(self._dots), 1), MOST_POINTS)

    def _positions(self, labels: list[str]) -> Columns:
        places = {label: at for at, label in enumerate(self._inputs.rows.header.labels)}
        return tuple(places[label] for label in labels)

    def _related(self, name: str) -> Columns:
        """The other columns of the smallest set that holds this feature."""
        record = self._record
        if record.sets is None or (at := groups.set_of(record, name)) is None:
            return ()
        columns = self._positions(groups.columns_of(record, record.sets.names[at]))
        return tuple(each for each in columns if each not in self._columns)

    def _on_rows(self) -> str:
        n_shown, n_rows = self._table.n_shown, len(self._repeat.rows)
        scored = "rows that this repeat draws" if self._inputs.shuffler.samples else "test rows"
        some = "all" if n_shown == n_rows else f"{n_shown} of the"
        return _joined(
            f"These are {some} {n_rows:,} {scored}, with what the model predicts for them.",
            self._record.folds
            and "Each is predicted by the fold's model that did not train on it.",
            n_shown < n_rows and "The row whose prediction will move most is among them.",
        )

    def _on_shuffle(self) -> str:
        n_columns, twin = len(self._columns), self._table.twin
        where = f"down by {count(self._at + 1, 'row')}" if self._rotates else "to other rows"
        cut = f" The first {MOST_COLUMNS} are shown." if n_columns > MOST_COLUMNS else ""
        return _joined(
            f"The values of {self._name} move {where}. All other columns stay where they are.",
            n_columns > 1 and f"Its {n_columns:,} columns move together, so they still fit.{cut}",
            twin and f"Beside its twin “{twin}”, a value can now make a pair that no real row has.",
        )

    def _on_predictions(self) -> str:
        repeat = self._repeat
        n_changed, total = np.count_nonzero(repeat.moves), count(len(repeat.rows), "row")
        shows_classes = repeat.predictions[0].dtype == object
        return _joined(
            "The same model predicts again. It is not refitted.",
            f"Its prediction changes in {n_changed:,} of the {total}.",
            repeat.n_flipped is not None
            and not shows_classes
            and f"The predicted class changes in {repeat.n_flipped:,}.",
        )

    def _on_score(self) -> str:
        rows, metric = count(len(self._repeat.rows), "row"), self._metric
        if not metric.is_score:
            return f"No truth is used. The changes in all {rows} are measured by their size."
        before, after, _ = self._score_texts()
        name, loss = words.metric_name(self._record.first), _ROW_LOSSES.get(metric.scorer)
        is_rescaled = metric.scorer == "r2" and (self._inputs.shuffler.samples or metric.y.ndim > 1)
        return _joined(
            f"On all {rows}, {name} goes from {before} to {after}.",
            self._repeat.sums and loss and not is_rescaled and f"A row's loss is {loss}.",
            self._repeat.sums and metric.weights is not None and "The totals are weighted.",
        )

    def _on_repeats(self) -> str:
        own, mean, n = number(self._repeat.importance), number(self._mean), len(self._dots)
        if not mean:
            return f"This shuffle gives {own}. The run has not measured {self._name} yet."
        bar = "The importance on all rows" if self._record.segments else "The bar in the chart"
        if self._rotates:
            return (
                f"This shuffle gives {own}. Moving the values down by 1 to {n} rows gives each "
                f"row every value once. So the mean of these {n} dots, {mean}, is the mean over "
                "all possible shuffles."
            )
        if not self._is_plain:
            return (
                f"This shuffle alone gives {own}. {bar} is {mean}. It combines several shuffles, "
                "and is not a plain mean of such numbers."
            )
        if self._record.method.exact:
            return f"This shuffle gives {own}. {bar} is the mean of all possible shuffles: {mean}."
        recorded, size = self._dots[self._at], max(map(abs, self._repeat.scores))
        differs = not math.isclose(recorded, self._repeat.importance, abs_tol=1e-4 * size)
        return _joined(
            f"This shuffle is repeat {self._at + 1} of {n:,}, and {number(recorded)} is its dot.",
            f"{bar} is the mean of the repeats: {mean}.",
            differs and f"Just now it gave {own}, as the model's predictions vary between calls.",
        )

    def _score_texts(self) -> list[str]:
        """The score before and after, as the header shows it, and the importance."""
        sign = -1 if self._metric.sense == "loss" else 1
        scores = [sign * each for each in self._repeat.scores]
        text = column_format(scores, decimals=3)
        shown = *map(text, scores), number(self._repeat.importance)
        return [each.replace("-", "−") for each in shown]

    def _score(self) -> Listing:
        before, after, own = self._score_texts()
        title, is_loss = words.axis_title(self._record), self._metric.sense == "loss"
        if not self._metric.is_score:
            return {"caption": title, "lines": [("This shuffle", own)]}
        if self._record.kind == "difference":
            first, second = (after, before) if is_loss else (before, after)
            sign = "=" if _exactly(first) - _exactly(second) == _exactly(own) else "≈"
            second = f"({second})" if second.startswith("−") else second
            last = ("Rise" if is_loss else "Drop", f"{first} − {second} {sign} {own}")
        else:
            last = ("Ratio" if self._record.kind == "ratio" else "Relative change", own)
        caption = words.metric_name(self._record.first)
        if sums := self._repeat.sums:
            [divisor], totals = texts(np.array([sums.divisor])), texts(sums.totals)
            start = "" if is_loss else f"{sums.perfect:g} − "
            pairs = zip(totals, (before, after), strict=True)
            before, after = (f"{start}{total} ÷ {divisor} = {score}" for total, score in pairs)
            caption += f" = {start}total loss ÷ {self._divisor_name(sums.divisor)}"
        return {"caption": caption, "lines": [("Before", before), ("After", after), last]}

    def _divisor_name(self, divisor: float) -> str:
        if self._metric.scorer.startswith(("r2", "d2_")):
            return "that of a constant guess"
        return "rows" if divisor == len(self._repeat.rows) else "total weight"

    def _dot_plot(self) -> Dots | None:
        if not self._is_plain or math.isnan(self._mean):
            return None
        values, n = self._dots[:MOST_POINTS] or [self._repeat.importance], len(self._dots)
        first = f", in the first {len(values)} repeats" if n > len(values) else ""
        return {
            "title": f"{words.axis_title(self._record)}{first}",
            "points": [
                {"value": each, "watched": at == self._at} for at, each in enumerate(values)
            ],
            "mean": self._mean,
            "label": f"mean {number(self._mean)}",
        }

    def _by_class(self) -> Listing | None:
        name, drops = self._replay.by_class()
        if not drops or self._rotates:
            return None
        text = column_format(drops.values(), decimals=3)
        change = "drop in" if name == "recall" else "rise in"
        return {
            "caption": f"By true class: {change} {spelled(name)}, over {CLASS_REPEATS} shuffles",
            "lines": [(f"Class {printable(label)}", text(drop)) for label, drop in drops.items()],
        }


def _exactly(text: str) -> Decimal:
    return Decimal(text.replace("−", "-").replace(",", ""))


def _joined(*sentences: object) -> str:
    """Those that apply."""
    return " ".join(str(each) for each in sentences if each)
