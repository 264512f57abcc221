"""Elementwise functions, chunk by chunk."""

from typing import Any

import numpy as np

from trueno_cy._array import array_types
from trueno_cy._dispatch import interop, registry, validation
from trueno_cy._dispatch.fallback import Unsupported
from trueno_cy._dispatch.validation import UNSET
from trueno_cy._interop.dask.tasks import Task, WarningTask, are_known, is_lazy, sample_of, tidied
from trueno_cy._ops.elementwise.call import KEYWORD_DEFAULTS


def apply(function: Any, inputs: dict[str, Any], **keywords: Any) -> Any:
    """Apply `function` to the named inputs, broadcast together."""
    name = function.__name__
    of_dask = {key: keywords.pop(key) for key in ("out", "where") if key in keywords}
    values = [np.asarray(x) if isinstance(x, list | tuple) else tidied(x) for x in inputs.values()]
    overriders = array_types.ufunc_overriders(
        (*values, *of_dask.get("out", ()), of_dask.get("where"))
    )
    if not overriders or not all(map(is_lazy, overriders)):
        raise Unsupported("an array type with rules of its own")
    shapes = dict(zip(inputs, map(np.shape, values), strict=True))
    if all(map(are_known, shapes.values())):
        validation.broadcast_shape(name, shapes)
    task = Task(name, function, **keywords)
    samples = [sample_of(x) if is_lazy(x) or np.ndim(x) else x for x in values]
    dtype = np.asarray(task(*samples)).dtype
    if interop.in_drop_in.get() and isinstance(theirs := function._record.numpy_func, np.ufunc):
        task = WarningTask(name, registry.wrapper_of(theirs), **keywords)
    return array_types.offer(task, overriders, values, of_dask | {"dtype": dtype})


def ufunc(function: Any, /, out: Any, **named: Any) -> Any:
    options = {key: named.pop(key) for key in KEYWORD_DEFAULTS}
    keywords = {key: value for key, value in options.items() if value is not KEYWORD_DEFAULTS[key]}
    outs = out if type(out) is tuple else (out,)
    if len(outs) != 1 or not (outs[0] is None or is_lazy(outs[0])):
        raise Unsupported("an out that is no Dask array")
    return apply(function, named, **keywords, **({} if outs[0] is None else {"out": outs}))


def clip(function: Any, /, a: Any, kwargs: dict[str, Any], **limits: Any) -> Any:
    given = {key: value for key, value in limits.items() if value is not UNSET}
    # The function knows which limits may go together.
    function(0, **dict.fromkeys(given))
    sides = {side: given.get(side, given.get(side[2:])) for side in ("a_min", "a_max")}
    return apply(function, {"a": a} | sides, **kwargs)


def where(function: Any, /, **inputs: Any) -> Any:
    if inputs["y"] is UNSET:
        raise Unsupported("a single argument")
    return apply(function, inputs)
