"""The command line, the live page and the assistant."""
