from trueno_cy._dispatch.dispatcher import Operation

class ElementwiseOperation(Operation):
    def __init__(self, arity: int, is_power: bool) -> None: ...

class WrappingOperation(Operation):
    def __init__(self, inner: ElementwiseOperation) -> None: ...
