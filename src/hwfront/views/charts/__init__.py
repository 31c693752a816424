"""Which chart a result makes. `views.drawing` lays them out."""
