"""The columns that a transformer makes from those that reach it."""

from contextlib import suppress
from numbers import Integral
from typing import Any

import numpy as np

from permview._adapters.models.origins import trace
from permview._adapters.models.wrappers import is_a
from permview._base.errors import Unsupported
from permview._inputs.pruning.layout import Column, Layout

_SEVERAL_EACH = ("OneHotEncoder", "KBinsDiscretizer", "SplineTransformer")
_IMPUTERS = ("SimpleImputer", "KNNImputer", "IterativeImputer")


def outputs(step: Any, pruned: Any, layout: Layout, fitted: Any) -> Layout:
    """`step` and `fitted` are as before pruning. `fitted` may be None."""
    if hasattr(step, "fit_resample"):
        return layout
    if hasattr(step, "get_support") and not layout.is_whole:
        return Layout.block(None)  # a selector will choose anew
    if fitted is not None and layout.is_exact:
        with suppress(Unsupported, AttributeError):  # the step does not say what it makes
            return _traced(fitted, layout)
    if is_a(step, "FunctionTransformer") and isinstance(step.func, np.ufunc | None):
        return layout
    plain = Layout(each._replace(dtype="") for each in layout)
    if type(step).__module__.startswith("sklearn."):
        return _foreseen(step, pruned, plain)
    return Layout.block(layout.is_whole or None)


def _traced(fitted: Any, layout: Layout) -> Layout:
    inputs = [frozenset([at]) for at in range(len(layout))]
    origins = trace([fitted], inputs, sure=not is_a(fitted, "PolynomialFeatures"))
    names = fitted.get_feature_names_out()
    if not hasattr(fitted, "feature_names_in_") and all(each.name for each in layout):
        names = fitted.get_feature_names_out([each.name for each in layout])
    return Layout(
        Column(str(name), all(layout[at].kept for at in sources))
        for name, sources in zip(names, origins, strict=True)
    )


def _foreseen(step: Any, pruned: Any, layout: Layout) -> Layout:
    """What the parameters of one of scikit-learn's transformers tell."""
    if is_a(step, *_IMPUTERS):
        flags = (Column("missingindicator_", each.kept, is_block=True) for each in layout)
        return Layout([*layout, *flags]) if step.add_indicator else layout
    if is_a(step, *_SEVERAL_EACH) and getattr(step, "encode", "") != "ordinal":
        return _blocks(layout, "_")
    if is_a(step, "TargetEncoder") and step.target_type not in ("binary", "continuous"):
        return _blocks(layout, "")
    if is_a(step, "OneToOneFeatureMixin", "KBinsDiscretizer"):
        return layout
    size = getattr(step, "n_components", None)
    if isinstance(size, Integral) and hasattr(step, "get_feature_names_out"):
        prefix = type(step).__name__.lower()
        return Layout(Column(f"{prefix}{at}", at < pruned.n_components) for at in range(size))
    return Layout.block(layout.is_whole or None)


def _blocks(layout: Layout, separator: str) -> Layout:
    return Layout(
        each if each.is_block else Column(each.name and each.name + separator, each.kept, "", True)
        for each in layout
    )
