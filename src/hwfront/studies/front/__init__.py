"""The Pareto front, and how it is shown."""
