"""The apps are the command line, the live page and the assistant."""
