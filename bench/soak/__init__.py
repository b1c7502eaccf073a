"""Runs a real installation under load, under faults and for long. `make soak` runs all three."""
