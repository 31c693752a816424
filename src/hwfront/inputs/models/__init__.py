"""This package reads the shape of a language model."""
