"""SciPy's names for the two arrays of a function, which we accept beside our own."""

from typing import Any, ClassVar

from trueno_cy._dispatch.operation import PythonOperation
from trueno_cy._dispatch.planned import PlannedOperation


class WithSciPyNames(PlannedOperation, PythonOperation):
    _our_names: ClassVar[dict[str, str]]

    def _run_slow(self, /, *arguments: Any, **keywords: Any) -> Any:
        for theirs, ours in self._our_names.items():
            if theirs in keywords:
                if ours in keywords:
                    raise TypeError(f"{self.__name__}: {theirs} is another name for {ours}")
                keywords[ours] = keywords.pop(theirs)
        return super()._run_slow(*arguments, **keywords)
