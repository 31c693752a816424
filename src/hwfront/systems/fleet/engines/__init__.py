"""The software that runs a fleet: what each engine can start, and its command lines."""
