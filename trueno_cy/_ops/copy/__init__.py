"""Copies into another layout, or onto the GPU."""
