"""These modules draw charts as SVG. One drawing serves the page, a notebook and a file, and needs no script."""
