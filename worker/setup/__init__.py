"""Builds the environment that a project's tests run in."""
