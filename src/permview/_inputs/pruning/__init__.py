"""Takes columns out of a model, as its author would by hand. For refits and `Selection.prune`."""

from permview._inputs.pruning.layout import CannotPrune, Layout, Schema, schema_of
from permview._inputs.pruning.models import for_shipping, prune
from permview._inputs.pruning.parameters import column_arguments

__all__ = [
    "CannotPrune",
    "Layout",
    "Schema",
    "column_arguments",
    "for_shipping",
    "prune",
    "schema_of",
]
