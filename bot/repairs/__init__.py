"""What the App and the Action both do round a repair."""
