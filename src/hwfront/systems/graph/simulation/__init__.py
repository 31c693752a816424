"""This package passes random items through a design, as a check on the latency formula."""
