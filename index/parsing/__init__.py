"""Source files as lines and as syntax trees, in the same terms for every language."""
