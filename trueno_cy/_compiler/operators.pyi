from trueno_cy._compiler.arithmetic import Elementwise
from trueno_cy._compiler.calls import Function

def set_operations(
    of_operators: list[Elementwise | None],
    of_powers: dict[float, Elementwise],
    of_where: Elementwise,
    of_matmul: Function,
) -> None: ...
