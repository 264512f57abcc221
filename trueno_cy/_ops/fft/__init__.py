"""NumPy's Fourier transforms, with their lines shared among threads."""
