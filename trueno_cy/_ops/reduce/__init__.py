"""Reductions, and the functions that rescale along an axis."""
