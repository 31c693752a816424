"""Reading the tables of a graph's scenario."""
