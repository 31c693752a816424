"""These modules find the Pareto front, and show it."""
