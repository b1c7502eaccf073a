"""Finds the cause of a failure: which changes, which lines, and which side is wrong."""
