"""Replaying requests one by one: through a line of queues, or over the replicas of a served model."""
