"""The columns that each branch of a `ColumnTransformer` picks, before and after pruning."""

from collections.abc import Iterator
from contextlib import suppress
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from permview._adapters.models.wrappers import is_a
from permview._inputs.pruning.layout import Column, Layout, UnknownColumns


class Branch(NamedTuple):
    name: str
    step: Any
    picked: Layout
    selection: Any
    """What picks the kept ones among them after pruning."""


def branches(transformer: Any, layout: Layout, fitted: Any) -> Iterator[Branch]:
    """The remainder comes last. `fitted` may be None."""
    seen = {name: keys for name, _, keys in fitted.transformers_} if fitted is not None else {}
    left: set[int] | None = set(range(len(layout)))
    for name, step, selection in transformer.transformers:
        keys = selection
        if callable(selection):
            keys, selection = _called(selection, layout, seen.get(name))
        if keys is None:
            left = None
            yield Branch(name, step, Layout.block(None), selection)
            continue
        picked, positions, kept = _pick(keys, layout)
        left = None if left is None else left - positions
        if not callable(selection):
            is_scalar = isinstance(keys, str | Integral)  # the step then gets a 1-D column
            selection = kept[0] if is_scalar and kept else kept
        yield Branch(name, step, picked, selection)
    rest = Layout.block(None) if left is None else Layout(layout[at] for at in sorted(left))
    yield Branch("remainder", transformer.remainder, rest, None)


def _called(selector: Any, layout: Layout, seen: Any) -> tuple[Any, Any]:
    """What the selector picks, or None if unknown. Then the selector, if it can stay."""
    has_names = all(each.name is not None or each.is_block for each in layout)
    if is_a(selector, "make_column_selector") and has_names:
        with suppress(UnknownColumns, TypeError):  # pandas cannot rebuild every dtype from its name
            return selector(layout.blank_frame()) if seen is None else seen, selector
        return None, selector
    if seen is not None:
        return seen, seen
    # The user's own function can stay if leaving columns out does not make it pick others.
    with suppress(Exception):
        rest = Layout(each for each in layout if each.kept)
        before, after = (_pick(selector(each.blank_frame()), each)[0] for each in (layout, rest))
        if [each for each in before if each.kept] == list(after):
            return None, selector
    raise UnknownColumns("only the data can tell which columns its function picks")


def _pick(keys: Any, layout: Layout) -> tuple[Layout, set[int], list[Any]]:
    """The picked columns, their places in `layout`, and the keys of those that stay."""
    if isinstance(keys, slice):
        ends = [keys.start, keys.stop]
    else:
        ends = keys = [keys] if isinstance(keys, str | Integral) else list(keys)
    is_named = any(isinstance(each, str) for each in ends)
    if is_named and isinstance(keys, list):
        exact = {each.name: at for at, each in enumerate(layout) if not each.is_block}
        found = (layout[exact[k]] if k in exact else Column(k, layout.keeps(k)) for k in keys)
        picked = Layout(found)
        kept: list[Any] = [each.name for each in picked if each.kept]
        return picked, {exact[key] for key in keys if key in exact}, kept
    if not layout.is_exact:
        raise UnknownColumns
    places = pd.Series(np.arange(len(layout)), index=[each.name for each in layout])
    try:
        positions = (places.loc[keys] if is_named else places.iloc[keys]).tolist()
    except (IndexError, KeyError):
        raise UnknownColumns(f"it picks columns that do not reach it, {keys!r}") from None
    picked = Layout(layout[at] for at in positions)
    moved = np.cumsum([bool(each.kept) for each in layout]) - 1
    kept = [layout[at].name if is_named else int(moved[at]) for at in positions if layout[at].kept]
    return picked, set(positions), kept
