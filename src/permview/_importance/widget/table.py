"""What the CSV file holds."""

import pandas as pd

from permview._importance.record import Record


def table(record: Record) -> pd.DataFrame:
    """Every feature and then every set, each for all rows and within each segment."""
    frame = _with_segments(record)
    if sets := record.sets:
        members = {name: "; ".join(own) for name, own in zip(sets.names, sets.members, strict=True)}
        of_sets = _with_segments(sets).drop(columns="rank")
        of_sets["set_members"] = of_sets["feature"].map(members)
        frame = pd.concat([frame.astype({"rank": "Int64"}), of_sets], ignore_index=True)
    is_free = record.by and record.by not in frame
    return frame.rename(columns={"segment": record.by}) if is_free else frame


def _with_segments(record: Record) -> pd.DataFrame:
    return record.frame_with_segments() if record.segments else record.frame()
