"""What callers and the steps of a repair say to each other."""
