"""Gathers, masks and scatters."""
