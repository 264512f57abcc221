from collections.abc import Iterable

from trueno_cy._dispatch.dispatcher import Operation

class ReductionOperation(Operation):
    def __init__(
        self,
        positional: Iterable[str],
        named: Iterable[str],
        default_axis: int | None,
        most_axes: int,
        minds_degenerate: bool,
    ) -> None: ...
