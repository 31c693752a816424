"""Plain language to a scenario: a rule-based reader, and tools for language models. It computes no figure."""
