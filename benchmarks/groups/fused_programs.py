"""The whole programs again, each with its ``run`` under `fuse` as well."""

from benchmarks.groups import programs

GROUP = programs.group("fused_programs", "tc.fuse(drop_in.run)")
