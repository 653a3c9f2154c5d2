"""What a run found, as plain data: the record, its stored form, and the findings."""
