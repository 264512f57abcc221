"""Contractions, planned onto the other families."""
