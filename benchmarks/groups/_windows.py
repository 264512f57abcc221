"""Moving windows, convolutions and pooling."""

from collections.abc import Iterator

from benchmarks.cases import OURS, Case, M, Operand

# The statistic, the dtype, the shape, the axis and the window.
MOVING = (
    ("std", "float64", (M,), 0, 50),
    ("std", "float32", (M // 8,), 0, 300),
    ("std", "float64", (2000, 500), 0, 21),
    ("mean", "float64", (M,), 0, 50),
    ("mean", "float32", (500, 2000), 1, 21),
    ("mean", "float64", (2000, 500), 0, 250),
)
CONVOLVED = (("float32", M, 9), ("float64", M, 31), ("float32", M // 4, 501))
# The kind, the shape, the window's side, the stride and the padding.
POOLED = (
    ("max", (8, 64, 112, 112), 3, 2, 1),
    ("max", (16, 128, 28, 28), 2, 2, 0),
    ("avg", (1, 3, 1024, 1024), 2, 2, 0),
)


def _moving_windows() -> Iterator[Case]:
    for name, dtype, shape, axis, window in MOVING:
        view = f"np.lib.stride_tricks.sliding_window_view(x, {window}, {axis}).{name}(-1)"
        whole = f"[{':, ' * axis}{window - 1}:]"
        call = f"move_{name}(x, {window}, axis={axis}){whole}"
        yield Case(
            f"move_{name} {dtype} {'x'.join(map(str, shape))} axis {axis} window {window}",
            {"x": Operand(shape, dtype, 0)},
            {OURS: f"tc.{call}", "numpy": view, "bottleneck": f"bn.{call}"},
            tolerance=32,
        )


def _convolutions() -> Iterator[Case]:
    for dtype, length, taps in CONVOLVED:
        layer = f"F.conv1d(x[None, None], k.flip(0)[None, None], padding={taps // 2})[0, 0]"
        yield Case(
            f"convolve {dtype} {length} by {taps}",
            {"x": Operand(length, dtype, 0), "k": Operand(taps, dtype, 0)},
            {
                OURS: "tc.convolve(x, k, 'same')",
                "numpy": ("np.convolve(x, k, 'same')", "signal.oaconvolve(x, k, 'same')"),
                "torch": layer if dtype == "float32" else (),
            },
            tolerance=32,
        )


def _pools() -> Iterator[Case]:
    for kind, shape, side, stride, padding in POOLED:
        padded = f"np.pad(x, [(0, 0)] * 2 + [({padding}, {padding})] * 2)" if padding else "x"
        windows = f"np.lib.stride_tricks.sliding_window_view({padded}, ({side}, {side}), (2, 3))"
        reduction, node = ("max", "MaxPool") if kind == "max" else ("mean", "AveragePool")
        attributes = (
            f"kernel_shape = {[side] * 2}, strides = {[stride] * 2}, pads = {[padding] * 4}"
        )
        call = f"{kind}_pool2d(x, {side}, {stride}, {padding})"
        yield Case(
            f"{kind}_pool2d {'x'.join(map(str, shape))} by {side} stride {stride}",
            # Nothing is negative, so zeros will do as NumPy's padding.
            {"x": Operand(shape, "float32", 0)},
            {
                OURS: f"tc.nn.{call}",
                "numpy": f"{windows}[:, :, ::{stride}, ::{stride}].{reduction}((4, 5))",
                "torch": f"F.{call}",
                "onnxruntime": f"result = {node} <{attributes}> (x)",
            },
            tolerance=2,
        )


CASES: tuple[Case, ...] = (*_moving_windows(), *_convolutions(), *_pools())
