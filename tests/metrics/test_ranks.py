import numpy as np
import pytest

from permview._metrics.ranks import _ranked


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_scores_that_differ_in_their_last_bits_keep_their_order(dtype):
    rng = np.random.default_rng(0)
    scores = rng.choice([-np.inf, -2.5, -0.0, 0.0, 1e-320, 0.3, 1, np.inf], (3, 500)).astype(dtype)
    scores *= 1 + rng.integers(40, size=scores.shape).astype(dtype) * np.finfo(dtype).eps
    order, levels = _ranked(scores)
    found = np.empty(scores.size, dtype=int)
    found[order] = levels
    expected = [np.unique(-each, return_inverse=True)[1] for each in scores]
    np.testing.assert_array_equal(found.reshape(scores.shape), expected)
