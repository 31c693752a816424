"""These are the questions that take one search or many: optima, fronts, sweeps, conflicts, sizes and tolerances."""
