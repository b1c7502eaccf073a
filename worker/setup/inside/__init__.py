"""Runs in the sandbox on the project's own Python, so it keeps to 3.8 and the standard library."""
