"""Red branches of every kind from public repositories, in an open and a sealed half."""
