"""This package holds the equations of a graph: loads, timing, silicon and price."""
