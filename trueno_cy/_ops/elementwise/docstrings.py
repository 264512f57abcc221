"""Docstrings of the elementwise functions, from their rows of the table."""

from trueno_cy._ops.elementwise.table import Op
from trueno_cy._ops.examples import example_of

_TEMPLATE = """\
{summary}

Parameters
----------
{arguments} : array_like
    {inputs}
out : ndarray, optional
    Where to write the result. It may overlap an input.
where, dtype, casting, order, subok, signature : optional
    As for a ufunc.

Returns
-------
ndarray or scalar
    {result}

Notes
-----
{notes}

Examples
--------
{example}
"""

_RESULTS = {
    "numpy": "Of the dtype that ``numpy.{name}`` gives.",
    "logical": "Of dtype bool.",
    "scipy": "float32 for float32 and otherwise float64, as ``scipy.special.{name}``.",
    "real": "Of the inputs' float dtype; integers give float64.",
    "tuned": "Of the float dtype of `x`; integers give float64.",
    "common": "Of the inputs' common dtype.",
    "select": "Of the common dtype of `x` and `y`.",
    "word": "Of the inputs' dtype.",
    "shift": "Of the dtype of `x`.",
    "angle": "Of the dtype of the real part of `z`; integers give a float.",
}


def of_function(op: Op) -> str:
    accuracy = f"The error is at most {op.ulp:g} ULP." if op.ulp else "Exact, or correctly rounded."
    if op.on_complex and op.on_complex.ulp:
        accuracy += f" For complex numbers the error is at most {op.on_complex.ulp:g} ULP."
    elif op.on_complex and op.on_complex.errors:
        accuracy += " Complex numbers are rounded as NumPy rounds them."
    aliases = "".join(f" Also named ``{alias}``." for alias in op.aliases)
    inputs = "The input." if op.arity == 1 else "The inputs, which broadcast together."
    result = _RESULTS[op.promotion].format(name=op.name)
    return _TEMPLATE.format(
        summary=op.doc,
        arguments=", ".join(op.arguments.split()),
        inputs=inputs + (" int32 or uint32." if op.home == "integer" else ""),
        result="Of dtype uint32." if op.result == "unsigned" else result,
        notes=f"{accuracy} It has kernels for {', '.join(op.dtypes)}.{aliases}",
        example=example_of(op.name),
    )
