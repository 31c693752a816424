"""The system as a whole: its graph, and the fold from parts to power, area, cost and latency."""
