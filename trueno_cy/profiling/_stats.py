"""Running totals for bricks and tiles."""

import dataclasses
import enum

from trueno_cy.profiling._checks import amount, member
from trueno_cy.profiling._lock import lock

NO_MINIMUM = 2**64 - 1


def ratio(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator else 0.0


class TileLevel(enum.StrEnum):
    """The memory that a tile is sized for: L3 or GPU memory, L2 or shared memory, or registers.

    Examples
    --------
    >>> [level.name for level in tc.profiling.TileLevel]
    ['MACRO', 'MIDI', 'MICRO']
    """

    MACRO = "macro"
    MIDI = "midi"
    MICRO = "micro"


class BrickCategory(enum.StrEnum):
    """The part of a transformer that a brick belongs to.

    Examples
    --------
    >>> [category.name for category in tc.profiling.BrickCategory]
    ['NORM', 'ATTENTION', 'FFN', 'OTHER']
    """

    NORM = "Norm"
    ATTENTION = "Attention"
    FFN = "FFN"
    OTHER = "Other"


class BrickId(enum.StrEnum):
    """The well-known bricks of a transformer. Each has a ``category``.

    Examples
    --------
    >>> tc.profiling.BrickId.RMS_NORM.category.name
    'NORM'
    """

    RMS_NORM = "RmsNorm"
    LAYER_NORM = "LayerNorm"
    QKV_PROJECTION = "QkvProjection"
    ROPE_EMBEDDING = "RopeEmbedding"
    ATTENTION_SCORE = "AttentionScore"
    ATTENTION_SOFTMAX = "AttentionSoftmax"
    ATTENTION_OUTPUT = "AttentionOutput"
    OUTPUT_PROJECTION = "OutputProjection"
    GATE_PROJECTION = "GateProjection"
    UP_PROJECTION = "UpProjection"
    ACTIVATION = "Activation"
    DOWN_PROJECTION = "DownProjection"
    EMBEDDING = "Embedding"
    LM_HEAD = "LmHead"
    SAMPLING = "Sampling"

    @property
    def category(self) -> BrickCategory:
        return category_of(self)


_MEMBERS = {
    BrickCategory.NORM: (BrickId.RMS_NORM, BrickId.LAYER_NORM),
    BrickCategory.ATTENTION: (
        BrickId.QKV_PROJECTION,
        BrickId.ROPE_EMBEDDING,
        BrickId.ATTENTION_SCORE,
        BrickId.ATTENTION_SOFTMAX,
        BrickId.ATTENTION_OUTPUT,
        BrickId.OUTPUT_PROJECTION,
    ),
    BrickCategory.FFN: (
        BrickId.GATE_PROJECTION,
        BrickId.UP_PROJECTION,
        BrickId.ACTIVATION,
        BrickId.DOWN_PROJECTION,
    ),
}


def category_of(name: str) -> BrickCategory:
    return next((kind for kind, ids in _MEMBERS.items() if name in ids), BrickCategory.OTHER)


@dataclasses.dataclass(kw_only=True)
class _Samples:
    count: int = 0
    total_ns: int = 0
    min_ns: int = NO_MINIMUM
    max_ns: int = 0
    total_elements: int = 0
    total_flops: int = 0

    def _add(
        self, count: int, ns: int, min_ns: int, max_ns: int, elements: int, flops: int
    ) -> None:
        with lock:
            if count:
                self.min_ns, self.max_ns = min(self.min_ns, min_ns), max(self.max_ns, max_ns)
            self.count += count
            self.total_ns += ns
            self.total_elements += elements
            self.total_flops += flops

    def avg_us(self) -> float:
        """Return the mean time of a sample, in microseconds."""
        return ratio(self.total_ns, 1000 * self.count)

    def throughput(self) -> float:
        """Return the elements per second."""
        return ratio(10**9 * self.total_elements, self.total_ns)

    def gflops(self) -> float:
        """Return the billions of floating-point operations per second."""
        return ratio(self.total_flops, self.total_ns)


@dataclasses.dataclass
class TileStats(_Samples):
    """Totals for the tiles of one level. An average or rate with nothing recorded is 0.0.

    Parameters
    ----------
    level : TileLevel
        The level. This and the other parameters are attributes too.
    count, total_ns, total_elements, total_flops : int, optional
        The number of tiles, and their sums.
    min_ns, max_ns : int, optional
        The shortest and the longest time. The shortest is 2**64 - 1 at first.

    Examples
    --------
    >>> stats = tc.profiling.TileStats(tc.profiling.TileLevel.MICRO)
    >>> stats.add_sample(2000, 64, 8000)
    >>> stats.avg_us(), stats.gflops()
    (2.0, 4.0)
    """

    level: TileLevel

    def __post_init__(self) -> None:
        self.level = member("level", self.level, TileLevel)

    def add_sample(self, ns: int, elements: int, flops: int) -> None:
        """Add one tile.

        Parameters
        ----------
        ns, elements, flops : int
            Its time in nanoseconds, its elements and its floating-point operations.
        """
        ns = amount("ns", ns)
        self._add(1, ns, ns, ns, amount("elements", elements), amount("flops", flops))

    def arithmetic_intensity(self) -> float:
        """Return the flops per byte, taking an element as four bytes."""
        return ratio(self.total_flops, 4 * self.total_elements)

    def cache_efficiency(self, peak_gflops: float) -> float:
        """Return `gflops` as a fraction of a peak, from 0 to 1.

        Parameters
        ----------
        peak_gflops : float
            The peak, in billions of floating-point operations per second.
        """
        return min(self.gflops() / peak_gflops, 1.0) if peak_gflops > 0 else 0.0


@dataclasses.dataclass
class BrickStats(_Samples):
    """Totals for one brick, function or category. An average or rate with nothing recorded is 0.0.

    Parameters
    ----------
    name : str
        What was timed. This and the other parameters are attributes too.
    count, total_ns, total_elements, total_flops, total_bytes : int, optional
        The number of samples, and their sums.
    min_ns, max_ns : int, optional
        The shortest and the longest time. The shortest is 2**64 - 1 at first.

    Examples
    --------
    >>> tc.profiling.BrickStats("load", count=2, total_ns=6000).avg_us()
    3.0
    """

    name: str
    total_bytes: int = dataclasses.field(default=0, kw_only=True)

    def _add_bricks(
        self, count: int, ns: int, min_ns: int, max_ns: int, elements: int, nbytes: int, flops: int
    ) -> None:
        self._add(count, ns, min_ns, max_ns, elements, flops)
        self.total_bytes += nbytes


def merged(name: str, parts: list[BrickStats]) -> BrickStats:
    total = BrickStats(name)
    for part in parts:
        times = (part.total_ns, part.min_ns, part.max_ns)
        work = (part.total_elements, part.total_bytes, part.total_flops)
        total._add_bricks(part.count, *times, *work)
    return total
