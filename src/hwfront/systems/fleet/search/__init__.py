"""This package holds the search space of a fleet, as trees of boxes."""
