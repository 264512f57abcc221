"""Moving windows and pooling."""

__all__: list[str] = []
