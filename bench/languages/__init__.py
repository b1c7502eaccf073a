"""Benchmarks of repairs in each language."""
