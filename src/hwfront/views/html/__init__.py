"""Results as HTML. Python chooses the words and figures, and `templates/` sets them."""
