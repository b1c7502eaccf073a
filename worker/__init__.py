"""Repair: reproduce, locate, search, generate, modify, validate, choose."""
