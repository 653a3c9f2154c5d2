"""What the user sees: a `Result`, its tables and charts, and the widgets."""
