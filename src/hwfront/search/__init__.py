"""Finding and proving the best designs."""
