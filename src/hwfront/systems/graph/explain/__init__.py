"""What explains a graph's design: derivations, rooflines, sizes and the inside of its chip."""
