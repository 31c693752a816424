"""This package writes the command lines of the software that runs a fleet."""
