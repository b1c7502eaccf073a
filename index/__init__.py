"""The patch database: history read from git, abstracted edits, and search."""
