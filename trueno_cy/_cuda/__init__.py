"""The CUDA driver, memory pool, compiler and device array. Nothing here knows an operation."""
