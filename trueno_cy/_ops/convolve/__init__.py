"""Two-dimensional convolution and correlation."""
