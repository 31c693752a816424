"""This package holds the equations of a fleet.

They work on boxes, which are sets of designs. Each figure of a box bounds that of every feasible design in it, from
the side that a search needs. A box of one design gives that design's exact figures, and `evaluate` judges such a box.
"""
