"""The search for a streaming workload."""
