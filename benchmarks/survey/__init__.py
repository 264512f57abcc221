"""Every function that the drop-in swaps, timed against NumPy in one process, to find slow calls."""
