"""Moving windows and pooling."""
