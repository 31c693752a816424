"""The assistant turns plain language into a scenario, by rules or by a language model. It computes no figure."""
