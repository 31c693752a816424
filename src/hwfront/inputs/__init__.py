"""Reading and checking what users write: scenarios, catalogues and objectives."""
