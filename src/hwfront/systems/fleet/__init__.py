"""A fleet of accelerators that serves or trains language models."""
