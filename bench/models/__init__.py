"""Trains and measures the editor and the completer."""
