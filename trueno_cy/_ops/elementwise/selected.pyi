"""Compiled; it offers nothing to Python."""
