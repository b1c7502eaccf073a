"""Finds the failures in a repository's own history, and repairs each without sight of its real fix."""
