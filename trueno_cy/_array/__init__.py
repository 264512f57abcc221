"""Arrays as the kernels see them: dtypes, layout, overlap, and blocks of packed elements."""
