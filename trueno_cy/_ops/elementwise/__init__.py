"""Elementwise functions, made from the rows of `table.py`."""
