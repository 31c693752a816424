"""Answers by sampling: a design's latency block by block, and what a request log looks like."""
