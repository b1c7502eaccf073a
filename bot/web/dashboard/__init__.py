"""The dashboard. It only reads, and shows each visitor the repositories that they may read."""
