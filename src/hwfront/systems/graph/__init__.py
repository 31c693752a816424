"""A graph system runs streams and tasks on a graph of components."""
