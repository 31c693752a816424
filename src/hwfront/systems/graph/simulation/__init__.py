"""Random items passed through a design, as a check on the latency formula."""
