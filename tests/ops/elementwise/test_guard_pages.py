"""No kernel reads or writes a byte outside its arrays, at any length."""

import numpy as np
import pytest

from tests.support import checks, samples
from tests.support.bits import assert_same_bits
from tests.support.guard import GuardedPage
from tests.support.table import CASES, REPRESENTATIVES, case_of, each

LONGEST = 139
FILLER = 0xA5


@pytest.fixture(scope="module")
def pages():
    return [GuardedPage() for _ in range(4)]


def check_every_length(case, arrays, pages, step=1, result_dtype=None):
    """Call on views that touch a guard, and compare the whole page of `out` afterwards."""
    expected = case(*arrays).astype(result_dtype or case.output)
    *input_pages, out_page = pages
    model = np.empty_like(out_page.bytes)

    for side in ("start", "end"):

        def views(page, dtype, side=side):
            """The elements `step` apart, from the guard inwards, and a slice for each length."""
            items = page.view(dtype)
            items = (items if side == "start" else items[::-1])[:: abs(step)][:LONGEST]
            if (side == "start") == (step > 0):
                return [items[:n] for n in range(LONGEST + 1)]
            return [items[:n][::-1] for n in range(LONGEST + 1)]

        inputs = [views(page.bytes, a.dtype) for page, a in zip(input_pages, arrays, strict=False)]
        outs, wanted = views(out_page.bytes, expected.dtype), views(model, expected.dtype)
        for by_length, values in zip(inputs, arrays, strict=True):
            by_length[-1][:] = values
        model[:] = FILLER
        forwards = (side == "start") == (step > 0)
        for n, arguments in enumerate(zip(*inputs, strict=True)):
            out_page.bytes[:] = FILLER
            wanted[n][:] = expected[:n] if forwards else expected[LONGEST - n :]
            case(*arguments, out=outs[n])
            if out_page.bytes.tobytes() != model.tobytes():
                assert_same_bits(outs[n], wanted[n], arguments, f"length {n} at the {side}")
                pytest.fail(f"length {n} at the {side}: a write outside `out`")


BORROWERS = [
    *(case_of("subtract", dtype) for dtype in ("uint8", "int16", "float16", "complex128")),
    *(case_of(name, "complex64") for name in ("abs", "where")),
    *(case_of(name, "uint16") for name in ("less", "power")),
]


@each(CASES + BORROWERS)
def test_contiguous(case, cpu_backend, pages):
    check_every_length(case, samples.dense(case, LONGEST), pages)


@each(REPRESENTATIVES)
@pytest.mark.parametrize("step", [-1, 2, 3, -2])
def test_strided(case, step, cpu_backend, pages):
    check_every_length(case, samples.dense(case, LONGEST), pages, step)


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i4", "u4", "i8", "f2", "f4", ">f4", ">f8"])
def test_cast(dtype, cpu_backend, pages):
    arrays = (np.arange(LONGEST).astype(dtype), np.linspace(0, 1, LONGEST))
    check_every_length(case_of("subtract", "float64"), arrays, pages, result_dtype=np.float32)


@each(REPRESENTATIVES)
@pytest.mark.parametrize("side", ["start", "end"])
def test_broadcast_element(case, side, cpu_backend, pages):
    *others, last = samples.dense(case, LONGEST)
    arrays = (*others, np.broadcast_to(pages[0].holding(last[:1], side), LONGEST))
    checks.assert_right(case, case(*arrays), arrays)
