"""From rises in loss to importances, intervals and verdicts."""
