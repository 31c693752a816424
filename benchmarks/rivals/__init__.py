"""What users would run in place of our search, on the same search spaces and model."""
