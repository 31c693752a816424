"""Charts as SVG. One drawing serves the page, a notebook and a picture file, and needs no script to show."""
