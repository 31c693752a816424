"""Sweeps over one key and over two."""
