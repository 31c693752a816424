"""The search space of a graph, and its reduction to the subproblems that `solve` takes."""
