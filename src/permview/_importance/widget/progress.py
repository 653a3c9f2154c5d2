"""How a run of importances stands, in words and buttons."""

import math
from weakref import WeakSet

from permview._importance.compute.job import ImportanceJob
from permview._importance.compute.replay import can_replay
from permview._importance.record import Record
from permview._run.run import Run
from permview._view.numbers import count

_CHEAP_SECONDS = 20
_LONG_SECONDS = 10

# The pace varies from slice to slice. So a run that once seemed cheap, or long, stays that way.
_cheap: WeakSet[Run[Record]] = WeakSet()
_long: WeakSet[Run[Record]] = WeakSet()


def amount(record: Record) -> str:
    """What the bars rest on."""
    repeats = record.first.repeats
    folds = count(len(record.folds), "fold") if record.folds and repeats.any() else ""
    if repeats.max() <= 1:
        return folds
    fewest = f"{repeats.min():,} to " if repeats.min() < repeats.max() else ""
    text = f"{fewest}{count(repeats.max(), 'repeat')}"
    return f"{folds} · {text}" if folds else text


def advice(run: Run[Record], job: ImportanceJob) -> str:
    """What would make a long run faster."""
    if run.seconds + (run.progress.seconds_left or 0) > _LONG_SECONDS:
        _long.add(run)
    return job.advice if run in _long else ""


def actions(run: Run[Record], job: ImportanceJob, record: Record) -> list[str]:
    exact_seconds = job.exact_seconds
    if exact_seconds < _CHEAP_SECONDS:
        _cheap.add(run)
    offers = {
        "more": record.status == "done" and record.method.has_repeats,
        "exact": run in _cheap and math.isfinite(exact_seconds),
        "regroup": job.width > 1 and record.first.sense != "interaction",
        "walk": job.plan is not None and can_replay(job.plan),
        "curve": True,
        "call": True,
    }
    return [action for action, offered in offers.items() if offered]
