"""The queue, and the work that comes off it."""
