"""Where the time goes, and where two runs differ."""

from trueno_cy._public import publish as _publish
from trueno_cy.profiling._checksums import DivergenceInfo, KernelChecksum, fnv1a_f32_checksum
from trueno_cy.profiling._outputs import Form as _Form
from trueno_cy.profiling._profiler import BrickProfiler, SyncMode, profile, time_brick
from trueno_cy.profiling._stats import BrickCategory, BrickId, BrickStats, TileLevel, TileStats
from trueno_cy.profiling._trace import Trace, TracedCall, TraceFullError, trace
from trueno_cy.profiling._trace_file import Calls as _Calls
from trueno_cy.profiling._trace_file import Site as _Site

__all__ = [
    "BrickCategory",
    "BrickId",
    "BrickProfiler",
    "BrickStats",
    "DivergenceInfo",
    "KernelChecksum",
    "SyncMode",
    "TileLevel",
    "TileStats",
    "Trace",
    "TraceFullError",
    "TracedCall",
    "fnv1a_f32_checksum",
    "profile",
    "time_brick",
    "trace",
]

_publish(globals(), "_Calls", "_Form", "_Site")
