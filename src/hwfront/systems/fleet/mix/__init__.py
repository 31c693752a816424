"""A mix runs several serving workloads through the modes of a day. Each pool in each mode is a single fleet."""
