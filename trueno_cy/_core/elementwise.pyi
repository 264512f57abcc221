from trueno_cy._core.door import Operation

class ElementwiseOperation(Operation):
    def __init__(self, arity: int) -> None: ...
