"""What the bot reads in comments and writes in them. Nothing here does any input or output."""
