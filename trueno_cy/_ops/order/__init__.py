"""Order statistics, sorting and searching."""
