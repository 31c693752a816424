"""The inputs of LLM workloads: models, their sections and their parallel plans."""
