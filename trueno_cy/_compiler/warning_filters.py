"""Finds the list of warning filters that holds for the calling thread."""

import functools
import sys
import warnings
from collections.abc import Callable
from typing import Any

# Free-threaded Python gives a `catch_warnings` block a list of its own, which has no public name.
current_filters: Callable[[], list[Any]] = (
    vars(warnings)["_get_filters"]
    if getattr(sys.flags, "context_aware_warnings", False)
    else functools.partial(getattr, warnings, "filters")
)
