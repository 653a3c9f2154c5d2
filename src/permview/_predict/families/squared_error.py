"""A kernel for a linear model's squared error. It adds up the losses and stores no prediction."""

import numpy as np

from permview._base.types import Array, Floats
from permview._predict.jit.compiler import kernel


@kernel
def add_up(
    terms: Floats, errors: Floats, weights: Floats, scale: Floats, donors: Array
) -> tuple[Floats, Floats, float, float]:
    """The weighted rise in squared error as `terms` are shuffled: by repeat, then as `Moments`.

    `donors` is rows x repeats.
    """
    by_repeat, squares, products = np.zeros(donors.shape[1]), 0.0, 0.0
    rows = np.zeros((len(terms), 2))  # a donor's term and its sum share a cache line
    rows[:, 0] = terms
    for row in range(len(terms)):
        own, weight, twice, received, square = terms[row], weights[row], 2 * errors[row], 0.0, 0.0
        for number in range(len(by_repeat)):
            donor = donors[row, number]
            shift = rows[donor, 0] - own
            rise = weight * shift * (twice + shift)
            rows[donor, 1] += rise
            by_repeat[number] += rise
            received += rise
            square += rise * rise
        rows[row, 1] += received
        squares += square
        products += received * scale[row]
    return by_repeat, rows[:, 1], squares, products
