"""Altair charts that a notebook shows without loading Vega from the internet."""

from typing import Any

import altair as alt

from permview._view.figures import as_spec
from permview._view.render import template


class _Offline(alt.TopLevelMixin):
    def _repr_mimebundle_(self, *args: Any, **keywords: Any) -> Any:
        if alt.renderers.active != "default":  # the user has chosen how charts are shown
            return super()._repr_mimebundle_(*args, **keywords)
        return {"text/html": template("chart.html", spec=as_spec(self))}


class LayerChart(_Offline, alt.LayerChart): ...


class FacetChart(_Offline, alt.FacetChart): ...


class VConcatChart(_Offline, alt.VConcatChart): ...


class HConcatChart(_Offline, alt.HConcatChart): ...


class Chart(_Offline, alt.Chart): ...


def offline(chart: alt.TopLevelMixin) -> alt.TopLevelMixin:
    """The same chart, as a subclass that differs only in its notebook output."""
    twin = chart.copy(deep=False)
    own = next(each for each in _Offline.__subclasses__() if isinstance(chart, each.__bases__[1]))
    object.__setattr__(twin, "__class__", own)
    return twin
