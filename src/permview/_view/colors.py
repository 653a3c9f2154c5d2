"""The colours of every chart and table."""

# Blue and vermilion stay apart under the common colour blindnesses, on white and on black.
POSITIVE, NEGATIVE = "#3585d0", "#dd6118"
_LANES = (
    *(POSITIVE, "#e0a100", "#12a182", "#c671a8", "#7d7d8c", "#6cc1ea"),
    *("#8a5fd3", "#93b52c", "#a26b3b", "#cf3a5e", "#3fd0c0", "#f29b9b"),
)


def lane_color(lane: int) -> str:
    """Of a segment or a compared result. There is one for each of the 12 segments of a run."""
    return _LANES[lane % len(_LANES)]


def shade(share: float) -> float:
    """eli5's depth of shading, from 0 to 1, for a share of the largest weight."""
    return float(abs(share) ** 0.7)
