"""Gathers, masks and scatters."""

__all__: list[str] = []
