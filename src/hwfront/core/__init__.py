"""This package holds what every system, study and view shares. `system`, `assessment` and `space` are the protocols."""
