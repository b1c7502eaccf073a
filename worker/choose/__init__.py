"""Ranks the patches that passed, and offers the best if it can be trusted."""
