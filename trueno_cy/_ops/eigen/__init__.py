"""Symmetric eigenproblems."""
