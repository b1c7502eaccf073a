"""The `sargam` command: one module for each subcommand."""
