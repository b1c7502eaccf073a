"""Trains the models: from nothing on public history, and further on an organisation's own."""
