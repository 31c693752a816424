"""The two systems, a graph and a fleet. `loading.py` is the one place that picks between them."""
