"""Runs untrusted commands on a scratch copy of a checkout."""
