"""There is one function for each command, and `hwfront` itself exports them all."""
