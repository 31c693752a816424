"""This package says what a language model asks of accelerators in each step."""
