"""Work that is all memory traffic, from the cache out to main memory."""

from collections.abc import Iterator

from benchmarks.cases import OURS, Case, Group, K, M, Operand, size_label

ADD = {OURS: "tc.add(x, y)", "numpy": "x + y", "torch": "x + y", "numkong": "nk.add(x, y)"}
RELU = {OURS: "tc.relu(x)", "numpy": "np.maximum(x, 0)", "torch": "torch.relu(x)"}
DOT = {OURS: "tc.dot(x, y)", "numpy": "x.dot(y)", "torch": "x.dot(y)", "numkong": "nk.dot(x, y)"}
SUM = {OURS: "tc.sum(x)", "numpy": "x.sum()", "torch": "x.sum()", "numkong": "nk.sum(x)"}


def _cases() -> Iterator[Case]:
    for size in (64 * K, 4 * M, 32 * M):
        label = f"float32 {size_label(size)}"
        signed = Operand(size, "float32")
        positive = Operand(size, "float32", 0, 1)  # so a sum is also the sum of magnitudes
        yield Case(f"add {label}", {"x": signed, "y": signed}, ADD)
        yield Case(f"relu {label}", {"x": signed}, RELU)
        yield Case(f"dot {label}", {"x": positive, "y": positive}, DOT, tolerance=32)
        yield Case(f"sum {label}", {"x": positive}, SUM, tolerance=32)
    for rows, columns in ((2 * K, 2 * K), (M, 3)):
        yield Case(
            f"add float32 {size_label(rows)}x{size_label(columns)} + row",
            {"x": Operand((rows, columns), "float32"), "y": Operand(columns, "float32")},
            {**ADD, "numkong": "nk.add(x, np.broadcast_to(y, x.shape))"},  # it never broadcasts
        )


GROUP = Group("stream", ("numpy", "torch", "numkong"), tuple(_cases()), goal=1.4, floor=0.95)
