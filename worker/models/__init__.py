"""The generator, the editor and the completer, and the process that holds them."""
