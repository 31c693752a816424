"""This package reduces the search space of a graph to the subproblems that `solve` takes."""
