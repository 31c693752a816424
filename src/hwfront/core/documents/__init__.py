"""A document is what a result says, in blocks that any view can lay out."""
