"""The demo, and the loopback GitHub that it shares with the tests and benchmarks."""
