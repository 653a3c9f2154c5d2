"""Runs a job in the caller's thread, with a progress bar if that takes long."""

import math
import time
import warnings
from contextlib import ExitStack
from typing import Any

from permview._base.warnings import summary
from permview._run.job import Data, Job
from permview._run.run import Run

QUIET_SECONDS = 2.0
"""A run that ends sooner shows no progress bar."""


def finish(job: Job[Data]) -> Data:
    """For an entry point that waits."""
    try:
        data = blocking(Run(job))
    finally:
        job.release()
    warn_of(job, stacklevel=4)
    return data


def warn_of(job: Job[Any], stacklevel: int) -> None:
    """Outside the widget, the summary of the model's warnings is itself one."""
    for finding in summary(job.warnings):
        warnings.warn(finding.message, stacklevel=stacklevel)


def blocking(run: Run[Data]) -> Data:
    started, bar = time.perf_counter(), None

    def show() -> None:
        nonlocal bar
        is_long = run.status == "running" and time.perf_counter() - started > QUIET_SECONDS
        if bar is None and is_long:
            from tqdm.auto import tqdm

            layout = "{percentage:3.0f}%|{bar}| {desc}"
            bar = stack.enter_context(tqdm(total=1, leave=False, bar_format=layout))
        if bar is not None:
            bar.n, seconds, note = run.progress
            left = "" if seconds is None else f", about {math.ceil(seconds):,} s left"
            bar.set_description_str(note + left)

    with ExitStack() as stack:
        stack.callback(run.subscribe(show))
        run.start(background=False)
    return run.result()
