"""Families of built-in edits, each for one site."""
