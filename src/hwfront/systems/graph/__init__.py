"""A system of streams and tasks on a graph of components."""
