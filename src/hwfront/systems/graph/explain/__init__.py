"""This package explains a graph's design: its rooflines, its sizes and the inside of its chip."""
