"""These modules set the models beside published figures, measurements and simulation."""
