"""Ways to run a project's tests and read their results."""
