"""Workloads: each turns what a system must do into flows between its parts."""
