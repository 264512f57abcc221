"""Try every float32 input of the unary functions: ``python -m tests.exhaustive.sweep [NAME ...]``.

The oracle is float64 NumPy and SciPy. The default backend stands for all that share its bits, and
SSE2 is measured beside it. Exits 1 if a bound is broken.
"""

import argparse
import csv
import multiprocessing
import sys

import numpy as np

import trueno_cy as tc
from tests.support import checks, table, ulps, wide

CHUNK, SPAN = 1 << 15, 1 << 24
# For these the oracle runs on positive inputs only, and its results are mirrored.
ODD = "cbrt sin tan arcsin arctan sinh tanh arcsinh arctanh erf radians degrees"
PARITY = dict.fromkeys(ODD.split(), -1) | {"cos": 1, "cosh": 1}
BACKENDS = list(dict.fromkeys([tc.get_backend(), *{tc.Backend.SSE2} & {*tc.available_backends()}]))
CASES = {
    case.op.name: case
    for case in table.CASES
    if case.dtype == np.float32 and len(case.inputs) == 1 and case.op.name != "power_uniform"
}


def worst_of(case, x, got, truth, unit, so_far):
    """Return the larger of `so_far` and this chunk's worst (error, input)."""
    # A quick estimate picks the suspects, and NaN counts as one.
    suspects = ~(np.abs(got - truth) <= unit * so_far[0])
    if suspects.any():
        suspects &= (got != truth.astype(np.float32)) & ~(np.isnan(got) & np.isnan(truth))
    if not suspects.any():
        return so_far
    x = x[suspects]
    errors = ulps.errors(case.op, got[suspects], truth[suspects], *case.operands((x,)))
    return max(so_far, (float(errors.max()), float(x[errors.argmax()])))


def first_wrong(case, x, got, expected, so_far):
    if got.tobytes() == expected.tobytes():
        return so_far
    same_sign = (np.signbit(got) == np.signbit(expected)) | (case.op.name == "relu")
    right = (got == expected) & same_sign | (np.isnan(got) & np.isnan(expected))
    return so_far if right.all() else (np.inf, float(x[right.argmin()]))


def unit_of(case, x, truth):
    size = np.maximum(np.abs(x if case.op.name == "gelu_tanh" else truth), 2.0**-126, dtype=float)
    powers = np.minimum(size, 2.0**127).view(np.uint64) & np.uint64(0x7FF << 52)
    return powers.view(float) * 2.0**-23


def is_flat(x, got):
    """Whether a chunk's results are all one value, or all the inputs themselves.

    The error is then monotonic over the chunk, whose ends stand for the rest.
    """
    bits = got.view(np.uint32)
    if np.isnan(got[0]):
        return np.isnan(got).all()
    return (bits == (bits[0] if bits[0] == bits[-1] else x.view(np.uint32))).all()


def on(backend, case, x):
    with tc.use_backend(backend):
        return case(x)


def sweep_chunk(case, x, worst):
    if case.is_exact:
        expected = checks.reference(case, (x,))
        for b in BACKENDS:
            worst[b] = first_wrong(case, x, on(b, case, x), expected, worst[b])
        return
    parity = PARITY.get(case.op.name)
    halves = [(x, 1), (-x, parity)] if parity else [(x, 1)]
    runs = [(b, inputs, sign, on(b, case, inputs)) for inputs, sign in halves for b in BACKENDS]
    flat = all(is_flat(inputs, got) for _, inputs, _, got in runs)
    judged = [0, 1, -1] if flat else slice(None)
    truth = wide.oracle(case.op, x[judged], *map(np.float32, case.scalars))
    unit = unit_of(case, x[judged], truth)
    for b, inputs, sign, got in runs:
        signed = truth if sign == 1 else -truth
        worst[b] = worst_of(case, inputs[judged], got[judged], signed, unit, worst[b])


def sweep_span(task):
    name, first = task
    tc.set_num_threads(1)
    # Errors of up to half an ULP are correct roundings, and are not looked at.
    worst = dict.fromkeys(BACKENDS, (0.0 if CASES[name].is_exact else 0.5, np.nan))
    offsets = np.arange(CHUNK, dtype=np.uint32)
    with np.errstate(all="ignore"):
        for start in range(first, first + SPAN, CHUNK):
            sweep_chunk(CASES[name], (offsets + np.uint32(start)).view(np.float32), worst)
    return worst


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: every unary function")
    names = parser.parse_args().names or list(CASES)
    if unknown := set(names) - set(CASES):
        parser.error(f"not a unary function: {', '.join(sorted(unknown))}")

    writer, broken = csv.writer(sys.stdout, lineterminator="\n"), False
    writer.writerow(["function", "bound", "worst", "at", *(f"worst on {b}" for b in BACKENDS[1:])])
    with multiprocessing.Pool() as pool:
        for name in names:
            end = 1 << (31 if name in PARITY else 32)
            spans = pool.map(sweep_span, [(name, first) for first in range(0, end, SPAN)], 1)
            worst = [max((span[b] for span in spans), key=lambda w: w[0]) for b in BACKENDS]
            bound, at = CASES[name].op.ulp, worst[0][1]
            broken |= any(error > bound for error, _ in worst)
            first, *others = (f"{error:.3f}" if error else "exact" for error, _ in worst)
            place = "" if np.isnan(at) else str(np.float32(at))
            writer.writerow([name, f"{bound:g}" if bound else "exact", first, place, *others])
            sys.stdout.flush()
    return int(broken)


if __name__ == "__main__":
    sys.exit(main())
