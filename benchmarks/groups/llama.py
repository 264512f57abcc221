"""A whole language model against llama.cpp, with int8 activations on both sides."""

from collections.abc import Iterator

import numpy as np

from benchmarks.cases import OURS, Case, Group
from benchmarks.language_model import GENERATED, PROMPT

# The method of a run, its name, how many tokens it has read at the end, and the goal.
JOBS = [
    ("prompt", f"prompt of {PROMPT} tokens", PROMPT, 2.0),
    ("generate", f"generation of {GENERATED} tokens", PROMPT + GENERATED, 1.5),
]
# Of the largest logit. The reference does not round its activations.
TOLERANCE = 0.05


def _cases() -> Iterator[Case]:
    for format in ("q8_0", "q4_0"):
        for method, name, read, goal in JOBS:
            reference = f"model.reference('{format}')[{read - 1}]"
            theirs = (f"model.llama_cpp('{format}', {flash}).{method}()" for flash in (False, True))
            yield Case(
                f"SmolLM2-135M {format} {name}",
                {},
                {
                    OURS: f"model.ours('{format}').{method}()",
                    "llama.cpp": tuple(theirs),
                    "numpy": reference,
                },
                TOLERANCE / float(np.finfo(np.float32).eps),
                magnitude=f"np.abs({reference}).max()",
                goal=goal,
                peer_tolerance=TOLERANCE,
            )


GROUP = Group("llama", ("llama.cpp",), tuple(_cases()), goal=1.73, floor=1.5, bandwidth_limit=False)
