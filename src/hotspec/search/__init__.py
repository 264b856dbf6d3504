"""Ranking the models of a grid against a spectrum."""
