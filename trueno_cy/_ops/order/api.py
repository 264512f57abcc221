"""Order statistics, sorting and searching."""

__all__: list[str] = []
