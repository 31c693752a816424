"""The models set beside published figures, measurements and simulation."""
