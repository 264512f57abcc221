"""What every public call passes through: the dispatcher, validation and the fallback to NumPy."""
