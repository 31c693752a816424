"""The search space of a fleet, as trees of boxes."""
