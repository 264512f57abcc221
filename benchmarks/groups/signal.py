"""Convolutions of an image, distances between points, stacked eigenproblems and transposition."""

from collections.abc import Iterator
from itertools import product

from benchmarks.cases import OURS, REALS, Array, Case, Group, Operand

IMAGE = (2048, 2048)
KERNEL_SIDES = (3, 5, 7, 9)
POINT_SETS = ((2000, 2000, 3), (1000, 1000, 128))  # two counts, and the dimensions
STACKS = ((50_000, 3), (5000, 8))  # the count and the order
TRANSPOSED = ((2048, 2048), (3000, 1000))


def _convolutions() -> Iterator[Case]:
    for dtype, side in product(REALS, KERNEL_SIDES):
        flipped = "k[::-1, ::-1]"
        # In float64 PyTorch copies every window out first, which takes gigabytes.
        layer = "F.conv2d(x[None, None], k.flip(0, 1)[None, None], padding='same')[0, 0]"
        yield Case(
            f"convolve2d {dtype} {side}x{side}",
            # Nothing is negative, so a result is also the sum of its products' magnitudes.
            {"x": Operand(IMAGE, dtype, 0), "k": Operand((side, side), dtype, 0)},
            {
                OURS: "tc.convolve2d(x, k, 'same')",
                # `signal.convolve2d` takes several times as long as either.
                "numpy": (
                    "ndimage.convolve(x, k, mode='constant')",
                    "signal.fftconvolve(x, k, 'same')",
                ),
                "opencv": f"cv2.filter2D(x, -1, {flipped}, borderType=cv2.BORDER_CONSTANT)",
                "torch": layer if dtype == "float32" else (),
            },
            tolerance=32,
            reference="signal.fftconvolve(x, k, 'same')",
        )


def _distances() -> Iterator[Case]:
    for dtype, (rows, columns, depth) in product(REALS, POINT_SETS):
        yield Case(
            f"cdist {dtype} {rows}x{columns} in {depth}",
            {"a": Operand((rows, depth), dtype), "b": Operand((columns, depth), dtype)},
            {
                OURS: "tc.cdist(a, b)",
                "numpy": "distance.cdist(a, b).astype(a.dtype, copy=False)",
                # Its default is a matrix product, which cancels far from the origin.
                "torch": (
                    "torch.cdist(a, b)",
                    "torch.cdist(a, b, compute_mode='donot_use_mm_for_euclid_dist')",
                ),
                "numkong": f"nk.cdist(a, b, 'euclidean', out_dtype='{dtype}')",
            },
            tolerance=32,
            reference="np.array([np.sqrt(np.square(b - point).sum(1)) for point in a])",
        )


def _symmetric(stack: Array) -> Array:
    return stack + stack.mT


def _eigenproblems() -> Iterator[Case]:
    for dtype, (count, order) in product(REALS, STACKS):
        # An eigenvector's sign is arbitrary: all compute both results, and the values are checked.
        yield Case(
            f"eigh {dtype} {count} of {order}x{order}",
            {"a": Operand((count, order, order), dtype, layout=_symmetric)},
            {
                OURS: "tc.linalg.eigh(a)[0]",
                "numpy": "np.linalg.eigh(a)[0]",
                "torch": "torch.linalg.eigh(a)[0]",
            },
            tolerance=16 * order,
            magnitude="np.linalg.matrix_norm(a)[:, None]",
        )


def _transpositions() -> Iterator[Case]:
    for dtype, shape in product(REALS, TRANSPOSED):
        yield Case(
            f"transpose {dtype} {shape[0]}x{shape[1]}",
            {"x": Operand(shape, dtype)},
            {
                OURS: "tc.ascontiguousarray(x.T)",
                "numpy": "np.ascontiguousarray(x.T)",
                "opencv": "cv2.transpose(x)",
                "torch": "x.T.contiguous()",
            },
            tolerance=0,
        )


CASES = (*_convolutions(), *_distances(), *_eigenproblems(), *_transpositions())
PEERS = ("numpy", "opencv", "torch", "numkong")
GROUP = Group("signal", PEERS, CASES, goal=3.5, floor=1.0, bandwidth_limit=False)
