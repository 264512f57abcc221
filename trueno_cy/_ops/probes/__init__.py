"""Bare loops that measure the machine's limits."""
