"""These modules sweep one key, or two."""
