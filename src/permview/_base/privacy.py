"""How many rows must stand behind a value that is shown or saved."""

FEWEST_ROWS = 5
"""A value or score of fewer rows may be an id, an extreme or somebody's exact figure."""
