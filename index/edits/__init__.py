"""Abstracted edits: what a change does to a line, without its project's names and literals."""
