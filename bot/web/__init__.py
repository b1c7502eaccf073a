"""The webhook process. It verifies, enqueues and answers."""
