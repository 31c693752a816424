"""What a language model asks of accelerators in each step."""
