"""What every system, study and view shares. `system.py` has the protocols."""
