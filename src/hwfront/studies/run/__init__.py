"""Searches that run in other processes or on a cluster, and the files that save their progress."""
