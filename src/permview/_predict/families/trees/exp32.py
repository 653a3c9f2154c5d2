"""The exponential in single precision, from the C library as XGBoost has it. numpy's differs."""

import numpy as np

from permview._base.types import Array
from permview._predict.jit.compiler import kernel


@kernel
def exp_in_place(values: Array) -> None:
    for at in range(len(values)):
        values[at] = np.exp(values[at])
