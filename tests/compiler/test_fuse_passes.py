"""What is fused, how little memory it takes, and that cutting it into blocks changes no bit."""

import numpy as np
import pytest
import scipy.special

import trueno_cy as tc
from tests.compiler.fusing import either_way, heading, peak_bytes  # noqa: F401
from tests.support import samples
from tests.support.bits import assert_same_bits
from tests.support.layouts import LAYOUTS, steps
from tests.support.table import VARIANTS, each

REDUCTIONS = "sum mean max min nansum std argmax prod any all"


def noise(*shape, dtype=np.float64):
    return np.random.default_rng(len(shape)).normal(size=shape).astype(dtype)


@each(VARIANTS)
@pytest.mark.usefixtures("either_way")
def test_every_operation(case):
    arrays = samples.mixed(case, 1500)
    assert_same_bits(tc.fuse(lambda *x: case(*x))(*arrays), case(*arrays), arrays)


def discounted(x, rate, years):
    return x * np.exp(-rate * years)


def options(spot, strike, years, rate):
    spread, paid = 0.2 * np.sqrt(years), discounted(strike, rate, years)
    d = np.log(spot / paid) / spread + spread / 2
    call = spot * scipy.special.ndtr(d) - paid * scipy.special.ndtr(d - spread)
    return np.where(years > 0.1, call, 0), call - spot + discounted(strike, rate, years)


def series(x):
    total = np.zeros_like(x)
    for power in range(1, 4):
        total += x**power / power
    return total


def masked(x):
    total = series(x)
    total[x < 0] = np.nan
    return total


scaled = tc.fuse(lambda y, k: y * k)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: options(abs(x), abs(x) + 1, x * x, 0.02),
        lambda x: x[2:, 1:-1] + x[:-2, 1:-1] - 2 * x[1:-1, 1:-1],
        lambda x: np.sum(np.log1p(x * x)),
        lambda x: (x * x).mean(axis=0),
        lambda x: np.std(x + 1, axis=1, ddof=1),
        lambda x: scaled(x + 1, k=2) - tc.relu(x),
        lambda x: (x > 0).astype(np.float32).clip(0, 0.5) + np.clip(x, -1, 1),
        series,
        lambda x: np.var(x * x),
    ],
)
def test_one_pass_and_no_break(function):
    assert heading(function, noise(30, 40)) == "1 pass, 0 breaks"


@pytest.mark.parametrize(
    ("function", "most"),
    [
        (lambda x: (x * 2)[1:] - (x * 2)[:-1], 3),
        (lambda x: (x * x).T + x.T, 2),
        (lambda x: np.add(y := x.copy(), 1, out=y) * np.ones_like(y * 2), 3),
        (masked, 2),
    ],
)
def test_a_view_of_pending_work_or_a_write_to_it_takes_a_pass(function, most):
    assert 1 <= int(heading(function, noise(30, 40)).split()[0]) <= most
    assert_same_bits(tc.fuse(function)(noise(30, 40).round()), function(noise(30, 40).round()))


def test_shared_work_is_done_once():
    @tc.fuse
    def twice(x):
        return np.exp(x) + np.exp(x), np.exp(x)

    text = twice.explain(noise(9000))
    assert text.endswith("2 operations over (9000,), reads 1 array, writes 2\n    exp, add")


@pytest.mark.usefixtures("either_way")
def test_equal_results_are_separate_arrays():
    first, second, same = tc.fuse(lambda x: (y := x + 1, x + 1, y))(noise(9))
    assert same is first and not np.shares_memory(first, second) and np.array_equal(first, second)


def test_a_broadcast_part_is_computed_at_its_own_size():
    text = tc.fuse(lambda x: np.exp(x[0]) * x).explain(noise(5, 7))
    assert "1 operation over (7,)" in text and "1 operation over (5, 7)" in text


@pytest.mark.usefixtures("either_way")
def test_a_part_that_was_stored_for_one_reduction_serves_another():
    def sums(x):
        row = x[0] + 1
        return (row * x).sum(), row.sum(), row[1:], row * 2

    x = np.arange(12.0).reshape(3, 4)
    for got, expected in zip(tc.fuse(sums)(x), sums(x), strict=True):
        assert_same_bits(got, expected)


@pytest.mark.parametrize("name", LAYOUTS)
@pytest.mark.parametrize("shape", [(3, 5, 3000), (900, 20, 3)], ids=str)
def test_layouts_threads_and_backends(name, shape, cpu_backend, threads):
    x, y = LAYOUTS[name](noise(*shape, dtype=np.float32)), noise(*shape[:2], 1)
    with threads(3):
        got = tc.fuse(lambda x, y: np.tanh(x) * y - x[0])(x, y)
    expected = tc.subtract(tc.multiply(tc.tanh(x), y), x[0])
    assert_same_bits(got, expected)
    assert steps(got) == steps(expected)


@pytest.mark.parametrize("name", REDUCTIONS.split())
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32])
@pytest.mark.filterwarnings("ignore:overflow encountered in reduce")
def test_reductions_of_pending_work_have_the_bits_of_whole_ones(name, dtype, threads):
    cases = [
        ((700_001,), None),
        ((70_001, 3), 0),
        ((70_001, 3), 1),
        ((1100, 130), 0),
        ((20, 9000), 0),
    ]
    cases += [((3, 70_000), -1), ((40, 50, 60), (0, 1)), ((40, 50, 60), (0, 2)), ((1, 900, 60), 1)]
    cases += [((300, 20, 7), 1), ((3, 70, 1100), 1), ((500, 90), 1), ((9, 200, 5), 1)]
    for shape, axis in cases:
        if name == "argmax" and type(axis) is tuple:
            continue
        x = (100 * noise(*shape)).astype(dtype)
        with threads(3):
            got = tc.fuse(lambda x: getattr(np, name)(x * 3, axis, keepdims=len(x) == 20))(x)  # noqa: B023
        assert_same_bits(
            got, getattr(tc, name)(x * 3, axis, keepdims=len(x) == 20), note=str(shape)
        )


def test_peak_memory_is_that_of_the_results():
    arguments = [1 + noise(10**6) ** 2 for _ in range(3)]
    assert peak_bytes(options, *arguments, 0.02) > 2.5 * 16e6
    assert 16e6 <= peak_bytes(tc.fuse(options), *arguments, 0.02) < 1.1 * 16e6


def test_a_sum_needs_no_array(threads):
    with threads(2):
        assert peak_bytes(tc.fuse(lambda x: np.sum(np.exp(x) * x)), noise(10**6)) < 1e6


@pytest.mark.parametrize("length", [10, 40_000])
def test_a_long_loop_needs_bounded_memory_and_no_deep_stack(length):
    def loop(x, count):
        for i in range(count):
            x = x * 0.5 + i
        return x

    x, fused = noise(length), tc.fuse(loop)
    assert_same_bits(fused(x, 5000), loop(x, 5000))
    assert peak_bytes(fused, x, 1500) < 1.2 * peak_bytes(fused, x, 300) + 20_000


def test_a_loop_that_branches_does_not_redo_its_past():
    @tc.fuse
    def halve(x):
        while x.max() > 1e-9:
            x = x / 2
        return x

    first, *lines = halve.explain(np.ones(9)).splitlines()
    operations = [int(line.split()[2]) for line in lines if line.startswith("pass")]
    assert int(first.split()[1]) >= 30 and max(operations) <= 3


def test_the_profiler_and_the_trace_see_each_pass():
    @tc.fuse
    def growth(x):
        return tc.exp(x) * 2

    x = noise(1000)
    with tc.profile() as profiler, tc.trace() as trace:
        growth(x)
    stats = profiler.stats("fuse:growth")
    assert (stats.count, stats.total_elements, stats.total_flops) == (1, 1000, 31_000)
    assert 16_000 <= stats.total_bytes < 16_100 and profiler.total_ns() == stats.total_ns
    x[-1] += 1
    with tc.trace() as other:
        growth(x)
    assert other.find_divergence(trace).kernel_name == "fuse:growth"
