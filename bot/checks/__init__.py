"""Which checks a project runs, read from its workflows and its own settings. Nothing here runs any of them."""
