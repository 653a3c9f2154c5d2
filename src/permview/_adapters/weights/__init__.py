"""The model's own weights, as eli5 defines them."""

from permview._adapters.weights.aligned import aligned_weights
from permview._adapters.weights.frame import weights

__all__ = ["aligned_weights", "weights"]
