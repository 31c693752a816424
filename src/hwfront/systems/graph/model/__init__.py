"""The equations of a graph: loads, timing, silicon and price."""
