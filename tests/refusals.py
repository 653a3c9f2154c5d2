"""Tells a refusal from a raw error."""

import traceback
from pathlib import Path

import permview


def is_refusal(error: BaseException) -> bool:
    """Whether permview raised it on purpose, and not to pass on an error from somewhere else."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    is_ours = Path(frame.filename).is_relative_to(Path(permview.__file__).parent)
    is_meant = is_ours and frame.line.startswith("raise ")
    cause = error.__cause__
    return (
        isinstance(error, ValueError | TypeError) and is_meant and (not cause or is_refusal(cause))
    )
