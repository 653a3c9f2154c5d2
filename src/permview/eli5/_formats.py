"""An explanation as a frame, a dict, text and HTML, laid out as eli5's are."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from permview._view.colors import shade
from permview._view.labels import printable
from permview._view.render import template
from permview.eli5._parts import (
    FeatureImportances,
    FeatureWeight,
    FeatureWeights,
    TargetExplanation,
)

INFO = ("method", "description")
WEIGHTS = ("transition_features", "targets", "feature_importances", "decision_tree")
ALL = INFO + WEIGHTS

_MEANINGS = {
    "coefficient": "The weights are linear model coefficients, which depend on each feature's "
    "scale.",
    "permutation": "A weight is the drop in score when a feature is shuffled.",
}
_LEGEND = "± is two standard deviations."


@dataclass(eq=False, repr=False)
class Explanation:
    """What `explain_weights` returns. It displays itself; the ``format_as`` functions read it.

    Attributes
    ----------
    estimator : str
        The model's ``repr``.
    method, description : str
        The kind of weights, and how to read them.
    is_regression : bool
    targets : list of TargetExplanation
        For a linear model. Otherwise None.
    feature_importances : FeatureImportances
        For any other model. Otherwise None.
    """

    __module__ = "permview.eli5.base"

    estimator: str
    description: str | None = None
    error: None = None
    method: str | None = None
    is_regression: bool = False
    targets: list[TargetExplanation] | None = None
    feature_importances: FeatureImportances | None = None
    # eli5 fills these for trees, text and images, which permview does not draw.
    decision_tree: None = None
    highlight_spaces: None = None
    transition_features: None = None
    image: None = None

    def __repr__(self) -> str:
        return format_as_text(self)

    def _repr_html_(self) -> str:
        return format_as_html(self, show=WEIGHTS)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_blocks" in state:  # an older pickle, which holds only the tables
            state = vars(from_blocks(state["_label"], state["_blocks"]))
        vars(self).update(state)


class Block(NamedTuple):
    """One table. `target` is None unless the model is linear. Older pickles name this class."""

    target: Any
    rows: pd.DataFrame
    more_positive: int
    more_negative: int


class _Line(NamedTuple):
    weight: float | None
    """None for a line that counts the features left out."""
    number: str
    text: str


class _Table(NamedTuple):
    heading: str
    lines: list[_Line]
    legend: str


def from_blocks(label: str, blocks: Sequence[Block]) -> Explanation:
    """An explanation of these tables. `label` is the kind of weights."""
    meaning = _MEANINGS.get(label, f"The weights are the model's feature importances ({label}).")
    if label != "coefficient":
        found = FeatureImportances(_weights(blocks[0].rows), blocks[0].more_positive)
        return Explanation("", meaning, method="feature importances", feature_importances=found)
    targets = []
    for target, rows, more_positive, more_negative in blocks:
        positive, negative = _weights(rows[rows["weight"] > 0]), _weights(rows[rows["weight"] < 0])
        signed = FeatureWeights(positive, negative[::-1], more_positive, more_negative)
        targets.append(TargetExplanation(target, signed))
    return Explanation("", meaning, method="linear model", targets=targets)


def format_as_dataframe(
    explanation: Explanation | FeatureImportances | list[TargetExplanation],
) -> pd.DataFrame:
    """Columns ``feature, weight[, std]``, or ``target, feature, weight`` for a linear model.

    It also takes an explanation's ``feature_importances`` or ``targets``.
    """
    if isinstance(explanation, Explanation):
        return format_as_dataframe(explanation.feature_importances or explanation.targets or [])
    if isinstance(explanation, FeatureImportances):
        found = explanation.importances
        rows = [(each.feature, each.weight, each.std) for each in found]
        frame = pd.DataFrame(rows, columns=["feature", "weight", "std"])
        frame = frame.astype({"weight": float, "std": float})  # also when there are no rows
        return frame.drop(columns="std") if any(each.std is None for each in found) else frame
    rows = [
        (block.target, each.feature, each.weight)
        for block in explanation
        for each in block.feature_weights.pos + block.feature_weights.neg[::-1]
    ]
    return pd.DataFrame(rows, columns=["target", "feature", "weight"]).astype({"weight": float})


def format_as_dataframes(explanation: Explanation) -> dict[str, pd.DataFrame]:
    """`format_as_dataframe` in a dict, under ``"feature_importances"`` or ``"targets"``."""
    name = "feature_importances" if explanation.feature_importances else "targets"
    return {name: format_as_dataframe(explanation)}


def format_as_dict(explanation: Any) -> dict[str, Any]:
    """An explanation, or one of its parts, as dicts and lists that ``json.dumps`` takes."""

    def plain(fields: list[tuple[str, Any]]) -> dict[str, Any]:
        return {key: each.item() if isinstance(each, np.generic) else each for key, each in fields}

    return asdict(explanation, dict_factory=plain)


def format_as_text(
    explanation: Explanation,
    show: Iterable[str] = ALL,
    highlight_spaces: bool | None = None,
    show_feature_values: bool = False,
) -> str:
    """A plain table. As in eli5, ± is two standard deviations.

    Parameters
    ----------
    show : list of str, default all
        The parts to show, in order: "method", "description", "targets", "feature_importances".
    highlight_spaces : bool, optional
        Mark the spaces in feature names. By default, only if a name starts or ends with one.
    show_feature_values : bool
        Has no effect: eli5 uses it for predictions.
    """
    space = "░" if _marks_spaces(explanation, highlight_spaces) else " "
    parts = _parts(explanation, show)
    return "\n\n".join(each if isinstance(each, str) else _text(each, space) for each in parts)


def format_as_html(
    explanation: Explanation,
    include_styles: bool = True,
    force_weights: bool = True,
    show: Iterable[str] = ALL,
    preserve_density: bool | None = None,
    highlight_spaces: bool | None = None,
    horizontal_layout: bool = True,
    show_feature_values: bool = False,
) -> str:
    """Tables shaded green for positive weights and red for negative ones.

    Parameters
    ----------
    show, highlight_spaces
        As in `format_as_text`.
    horizontal_layout : bool, default True
        Put the tables of several classes side by side.
    include_styles, force_weights, preserve_density, show_feature_values
        Have no effect: all styles are inline, and eli5 uses the other three for predictions.
    """
    largest = max((abs(each.weight) for each in _all_weights(explanation)), default=0) or 1
    return template(
        "eli5.html",
        parts=_parts(explanation, show),
        horizontal=horizontal_layout,
        marks_spaces=_marks_spaces(explanation, highlight_spaces),
        color=lambda weight: _color(weight / largest),
    )


def format_html_styles() -> str:
    """An empty string: `format_as_html` needs no style sheet."""
    return ""


def _weights(rows: pd.DataFrame) -> list[FeatureWeight]:
    return [FeatureWeight(**row) for row in rows.to_dict("records")]


def _all_weights(explanation: Explanation) -> list[FeatureWeight]:
    if explanation.feature_importances:
        return explanation.feature_importances.importances
    signed = [each.feature_weights for each in explanation.targets or []]
    return [weight for each in signed for weight in each.pos + each.neg]


def _marks_spaces(explanation: Explanation, asked: bool | None) -> bool:
    names = (str(each.feature) for each in _all_weights(explanation))
    return any(name != name.strip(" ") for name in names) if asked is None else asked


def _parts(explanation: Explanation, show: Iterable[str]) -> list[str | _Table]:
    """The paragraphs and tables that `show` asks for."""
    parts: list[str | _Table] = []
    for name in [show] if isinstance(show, str) else show:
        if name == "method" and explanation.method:
            parts.append(f"Explained as: {explanation.method}")
        elif name == "description" and explanation.description:
            parts.append(explanation.description)
        elif name == "targets":
            parts += map(_coefficients, explanation.targets or [])
        elif name == "feature_importances" and explanation.feature_importances:
            parts.append(_importances(explanation.feature_importances))
    return parts


def _importances(found: FeatureImportances) -> _Table:
    lines = []
    for each in found.importances:
        spread = "" if each.std is None else f" ± {2 * each.std:.4f}"
        lines.append(_Line(each.weight, f"{each.weight:.4f}{spread}", str(each.feature)))
    legend = _LEGEND if any(each.std is not None for each in found.importances) else ""
    return _Table("", lines + _gap(found.remaining, "more"), legend)


def _coefficients(block: TargetExplanation) -> _Table:
    signed = block.feature_weights
    above, below = (
        [_Line(each.weight, f"{each.weight:+.3f}", str(each.feature)) for each in side]
        for side in (signed.pos, signed.neg[::-1])
    )
    gaps = _gap(signed.pos_remaining, "more positive") + _gap(signed.neg_remaining, "more negative")
    return _Table(f"y={block.target} top features", above + gaps + below, "")


def _gap(count: int, words: str) -> list[_Line]:
    return [_Line(None, "", f"… {count} {words} …")] if count else []


def _text(table: _Table, space: str) -> str:
    width = max((len(line.number) for line in table.lines), default=0)
    rows = [
        text if weight is None else f"{number:>{width}}  {text.replace(' ', space)}"
        for weight, number, text in table.lines
    ]
    return "\n".join(printable(row) for row in (table.heading, *rows, table.legend) if row)


def _color(share: float) -> str:
    pale = round(255 * (1 - 0.4 * shade(share)))
    return f"#{pale:02x}ff{pale:02x}" if share > 0 else f"#ff{pale:02x}{pale:02x}"
