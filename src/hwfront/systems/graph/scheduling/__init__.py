"""This package bounds the worst case of each task, which a guaranteed deadline must cover."""
