"""The hash of an array, which traces store."""
