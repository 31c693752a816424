"""A report gathers what a design review asks."""
