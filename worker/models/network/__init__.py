"""What the editor and the completer share: how code becomes symbols, the transformer, and its files."""
