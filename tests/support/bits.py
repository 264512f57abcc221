"""Comparison of arrays bit for bit, with all NaNs alike."""

import numpy as np


def differing(a, b):
    """Return where two arrays of one dtype differ. Zeros of opposite sign do; NaNs do not."""
    if a.dtype.kind == "c":
        return differing(a.real, b.real) | differing(a.imag, b.imag)
    if a.dtype.kind == "b":
        return a.view(np.uint8) != b.view(np.uint8)
    if a.dtype.kind != "f":
        return np.asarray(a != b)
    return ((a != b) | (np.signbit(a) != np.signbit(b))) & ~(np.isnan(a) & np.isnan(b))


def describe(where, got, expected, arguments=()):
    """List the first few elements that the mask `where` selects."""
    lines = [f"{np.count_nonzero(where)} of {where.size} elements are wrong"]
    for flat in np.flatnonzero(where)[:5]:
        index = tuple(int(i) for i in np.unravel_index(flat, where.shape))
        given = ", ".join(repr(np.broadcast_to(a, where.shape)[index]) for a in arguments)
        lines.append(f"  at {index}: f({given}) = {got[index]!r}, expected {expected[index]!r}")
    return "\n".join(lines)


def _identical(a, b):
    """The quick test, which tells NaNs apart. It does not copy large arrays."""
    if a.size < 10_000 or a.itemsize not in (1, 2, 4, 8):
        return a.tobytes() == b.tobytes()
    return np.array_equal(a.view(f"u{a.itemsize}"), b.view(f"u{a.itemsize}"))


def assert_same_bits(got, expected, arguments=(), note=""):
    """Assert equal dtype, shape and bits. `arguments` and `note` go in the failure's message."""
    got, expected = np.asarray(got), np.asarray(expected)
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape), note
    if not _identical(got, expected):
        wrong = differing(got, expected)
        if wrong.any():
            raise AssertionError(f"{note}\n{describe(wrong, got, expected, arguments)}")
