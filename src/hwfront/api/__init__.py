"""One function for each command. `hwfront` itself exports them all."""
