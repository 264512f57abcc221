"""Where the arrays of a call are, and so where it runs. Nothing here loads the GPU code."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from trueno_cy._runtime import kernels
from trueno_cy.errors import DeviceArgumentError

_SCALARS = (bool, int, float, complex, np.generic, type(None))


class DeviceArrayBase:
    """The base class of `DeviceArray`, by which the code above the CPU/GPU fork knows one."""

    __slots__ = ()


def is_on_device(function: str, arguments: Mapping[str, Any]) -> bool:
    """Whether the named arguments are on the device. Scalars and None go with either side."""
    on_device = [name for name, value in arguments.items() if isinstance(value, DeviceArrayBase)]
    for name, value in arguments.items() if on_device else ():
        if not isinstance(value, (DeviceArrayBase, *_SCALARS)):
            raise DeviceArgumentError(
                f"{function}: {on_device[0]} is on the device, but {name} is on the host "
                f"({type(value).__name__}): move one with tc.gpu.asarray() or .get()"
            )
    return bool(on_device)


def runs_on_gpu(*arrays: Any) -> bool:
    """Whether one of the arrays is on the device, or the CUDA backend was chosen."""
    for array in arrays:
        if isinstance(array, DeviceArrayBase):
            return True
    return kernels.current().is_gpu


def as_array(value: Any) -> Any:
    """Like `np.asarray`, leaving a device array where it is."""
    return value if isinstance(value, DeviceArrayBase) else np.asarray(value)
