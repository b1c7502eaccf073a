"""What the bot remembers, in the database that also holds the corpus and the queue."""
