"""Sources of candidates that need no model."""
