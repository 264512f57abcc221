"""Contractions, planned onto the other families."""

__all__: list[str] = []
