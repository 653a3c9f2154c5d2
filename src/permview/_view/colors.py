"""The colours of every chart and table."""

# Blue and vermilion stay apart under the common colour blindnesses, on white and on black.
POSITIVE, NEGATIVE = "#3585d0", "#dd6118"


def shade(share: float) -> float:
    """eli5's depth of shading, from 0 to 1, for a share of the largest weight."""
    return float(abs(share) ** 0.7)
