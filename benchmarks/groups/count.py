"""Counting, selecting, and moving windows."""

from benchmarks.cases import Group
from benchmarks.groups import _counting, _unique, _windows

CASES = (*_counting.CASES, *_unique.CASES, *_windows.CASES)
PEERS = ("numpy", "torch", "bottleneck", "onnxruntime")
GROUP = Group("count", PEERS, CASES, goal=2.5, floor=1.0, bandwidth_limit=False)
