"""Writes candidate lines with a code model."""
