"""This package reads and checks what users write: scenarios, catalogues and objectives."""
