"""Talking to GitHub: its API, its git hosting and what its CI leaves behind."""
