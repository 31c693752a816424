"""There are two systems, a graph and a fleet. The modules beside them are what both use."""
