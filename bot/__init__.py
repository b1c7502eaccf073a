"""People and GitHub: the command line, settings, webhooks, jobs and reviews."""
