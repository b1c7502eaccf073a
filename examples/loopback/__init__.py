"""A strict stand-in for GitHub on 127.0.0.1, over real git repositories."""
