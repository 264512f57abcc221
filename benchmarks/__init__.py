"""Benchmark trueno_cy against the fastest peer of each case: ``python -m benchmarks --help``."""
