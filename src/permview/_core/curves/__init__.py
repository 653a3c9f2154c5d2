"""Partial dependence: the mean prediction when every row has the same value of one feature.

`grid` picks the values, each as a row that has it: one of X, or one that is added for a round
value. That row then donates to all rows, so the evaluators serve as they do for a shuffle.
`tracer` has the loop.
"""

from permview._core.curves.source import Fitted, Source, response_of
from permview._core.curves.tracer import Tracer

__all__ = ["Fitted", "Source", "Tracer", "response_of"]
