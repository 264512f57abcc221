"""The commands of ``python -m trueno_cy``. Importing this package loads no NumPy."""
