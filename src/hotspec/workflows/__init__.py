"""Whole jobs, joined from the layers below; no numerics live here."""
