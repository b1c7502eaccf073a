"""Finds past patches by their code and by plain words."""
