"""Runs any job: in slices, in the caller's thread or a background one, and on joblib workers."""
