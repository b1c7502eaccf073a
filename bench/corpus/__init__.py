"""Benchmarks of ingest, search and adaptation. Run each with `python -m bench.corpus.NAME --help`."""
