"""Notes down where a result comes from. It keeps no value of any row."""

from typing import Any

from permview._base.provenance import Provenance
from permview._inputs.options import Options


def provenance_of(model: Any, y: Any, options: Options) -> Provenance:
    return (("Model", getattr(model, "__name__", type(model).__name__)),)
