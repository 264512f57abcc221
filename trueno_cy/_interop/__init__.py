"""Our functions on the arrays of other libraries, and `Vector`."""
