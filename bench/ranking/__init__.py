"""Trains the ranker: gathers features from training repositories, and fits weights to them."""
