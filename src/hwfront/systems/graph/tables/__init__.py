"""This package reads the tables of a graph's scenario."""
