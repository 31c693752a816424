"""A fleet is accelerators that serve or train language models."""
