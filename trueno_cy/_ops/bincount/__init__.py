"""Counting the occurrences of integers."""
