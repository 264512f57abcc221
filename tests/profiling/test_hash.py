"""The hash of a whole output, against its definition written out in NumPy."""

import numpy as np
import pytest

from tests.support.guard import GuardedPage
from tests.support.layouts import LAYOUTS
from trueno_cy._ops.hash.cpu import hash_of

DTYPES = ["bool", "int8", "int16", "uint32", "int64", "float16", "float32", "float64"]


def scramble(x, place):
    x = x + (np.array(place, np.uint64, ndmin=1) + 1) * 0x9E3779B97F4A7C15
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9
    x = (x ^ x >> 27) * 0x94D049BB133111EB
    return x ^ x >> 31


def defined_hash(values):
    bits = values.flatten().view(f"u{values.itemsize}")
    bits[np.isnan(values.flatten())] = np.iinfo(bits.dtype).max
    octets, total = bits.tobytes(), 0
    for start in range(0, len(octets), 2**16):
        chunk = octets[start : start + 2**16]
        first = second = np.zeros(32, np.uint64)
        for words in np.frombuffer(chunk + bytes(-len(chunk) % 256), "<u8").reshape(-1, 32):
            first = (first ^ words) * (1 + 2**13)
            first = first ^ first >> 29
            second = second + words
            second = (second ^ second >> 37) * (1 + 2**21)
        folded = scramble(np.concatenate([first, second]), range(64)).sum()
        total += int(scramble(folded, start + len(chunk))[0])
    return total % 2**64


def any_bits(shape, dtype):
    octets = np.random.default_rng(0).bytes(np.prod(shape) * np.dtype(dtype).itemsize)
    values = np.frombuffer(octets, np.int8 if dtype == "bool" else dtype).reshape(shape)
    return values > 0 if dtype == "bool" else values


@pytest.mark.usefixtures("backend")
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_backend_and_thread_count(dtype, threads):
    x = any_bits(140_001 // np.dtype(dtype).itemsize, dtype)
    expected = defined_hash(x)
    for count in (1, 3):
        with threads(count):
            assert hash_of(x) == expected


@pytest.mark.parametrize("shape", [(7, 61, 83), (3, 20_011), (20_011, 3), (301, 257), (5, 4)])
@pytest.mark.parametrize("dtype", ["int16", "float32", "float64"])
def test_every_layout(shape, dtype, threads):
    x = any_bits(shape, dtype)
    with threads(2):
        hashes = {name: hash_of(layout(x)) for name, layout in LAYOUTS.items()}
    assert hashes == dict.fromkeys(LAYOUTS, defined_hash(x))


@pytest.mark.parametrize("shape", [(700, 768), (131, 4, 192), (150, 3, 50, 7), (2, 600_064)])
@pytest.mark.parametrize("dtype", ["int8", "float64"])
def test_fortran_order_with_several_bands_and_rows_of_whole_steps(shape, dtype, threads):
    x = any_bits(shape, dtype)
    with threads(2):
        assert hash_of(np.asfortranarray(x)) == hash_of(x)
        assert hash_of(np.asfortranarray(x)[1:, ::-1]) == hash_of(x[1:, ::-1].copy())


def test_broadcast_empty_and_zero_dimensional():
    column = np.arange(300.0)
    for x in (np.broadcast_to(column[:, None], (300, 70)), column[:0], np.array(2.5)):
        assert hash_of(x) == defined_hash(x)


@pytest.mark.usefixtures("backend")
@pytest.mark.parametrize("side", ["start", "end"])
def test_no_byte_beyond_the_array_is_read(side):
    page = GuardedPage()
    for length in (1, 7, 255, 256, 257, 4095, 4096):
        x = page.holding(any_bits(length, "int8"), side)
        assert hash_of(x) == defined_hash(x)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_nans_are_alike_and_nothing_else_is(dtype):
    infinity = np.array([np.inf], dtype)
    least_nan = (infinity.view(f"u{infinity.itemsize}") + 1).view(dtype)
    nans = [least_nan, np.array([np.nan], dtype), np.array([-np.nan], dtype)]
    others = [np.array([value], dtype) for value in (np.inf, -np.inf, 0.0, -0.0, 1)]
    assert len({hash_of(x) for x in nans}) == 1
    assert len({hash_of(x) for x in nans + others}) == 1 + len(others)


def test_patterned_changes_do_not_cancel():
    base = np.ones(32 * 12, np.uint64)
    places = range(0, base.size, 32)  # all in one lane
    hashes = [hash_of(base)]
    for bit in range(64):
        for pair in [(a, b) for a in places for b in places if a <= b]:
            changed = base.copy()
            changed[list(pair)] ^= np.uint64(1 << bit)
            hashes.append(hash_of(changed))
    chunks = np.arange(3 * 2**13.0).reshape(3, -1)
    hashes += [hash_of(x) for x in (chunks, chunks[::-1], chunks[:, ::-1], -chunks)]
    hashes += [hash_of(np.zeros(size)) for size in range(70)]
    assert len(set(hashes)) == len(hashes)
