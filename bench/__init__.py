"""Benchmarks. Each takes the path of a clone; none of their data is kept here."""
