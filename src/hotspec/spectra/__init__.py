"""Observed spectra: reading them, and what can be said of them without a model."""
