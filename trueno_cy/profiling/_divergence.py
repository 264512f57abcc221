"""Finds the first call in which two traces differ, and says how."""

from typing import Any

from trueno_cy._text import counted
from trueno_cy.errors import InvalidInputError
from trueno_cy.profiling import _outputs
from trueno_cy.profiling._checksums import DivergenceInfo
from trueno_cy.profiling._trace_file import Calls


def _same(actual: Calls, ours: int, expected: Calls, theirs: int) -> bool:
    if actual.checksums[ours] != expected.checksums[theirs]:
        return False
    our_site, their_site = actual.site(ours), expected.site(theirs)
    return our_site.name == their_site.name and our_site.forms == their_site.forms


def _misalignment(actual: Calls, expected: Calls, position: int) -> str | None:
    """Say whether a call that differs is better explained as missing, extra or replaced."""
    surplus = len(actual) - len(expected)
    kind, longer, shorter = (
        ("extra", actual, expected) if surplus > 0 else ("missing", expected, actual)
    )
    if position == len(shorter):
        return kind
    has_same_name = actual.site(position).name == expected.site(position).name
    for later in range(position + 1, position + 1 + abs(surplus)):
        # Past another function any call of that name will do: the skipped one may alter its input.
        if has_same_name:
            rejoins = _same(longer, later, shorter, position)
        else:
            rejoins = longer.site(later).name == shorter.site(position).name
        if rejoins:
            return kind
    return None if has_same_name else "function"


def _info(actual: Calls, expected: Calls, position: int, kind: str, **more: Any) -> DivergenceInfo:
    calls = expected if kind == "missing" else actual
    site = calls.site(position)
    alike = {number for number, other in enumerate(calls.sites) if other[:3] == site[:3]}
    return DivergenceInfo(
        site.name,
        sum(number in alike for number in calls.site_numbers[:position]),
        position,
        0 if kind == "extra" else expected.checksums[position],
        0 if kind == "missing" else actual.checksums[position],
        filename=site.filename,
        lineno=site.lineno,
        source=site.source,
        kind=kind,
        **more,
    )


def _other_form(actual: Calls, expected: Calls, position: int) -> dict[str, Any] | None:
    for kind in ("shape", "dtype"):
        ours, theirs = (
            " and ".join(str(getattr(form, kind)) for form in calls.site(position).forms) or "none"
            for calls in (actual, expected)
        )
        if ours != theirs:
            return {"kind": kind, "detail": f"the result has {kind} {ours}, expected {theirs}"}
    return None


def _other_values(
    actual: Calls, expected: Calls, position: int, rtol: float, atol: float
) -> dict[str, Any] | None:
    if position not in actual.kept or position not in expected.kept:
        if rtol or atol:
            lacking = "this trace" if position not in actual.kept else "the reference"
            raise InvalidInputError(
                f"rtol and atol need kept outputs, but {lacking} has none for call {position}, "
                "whose hashes differ: record both with keep=True, or --keep"
            )
        return {"kind": "values", "detail": "the hashes differ; kept outputs would show where"}
    pairs = list(zip(actual.kept[position], expected.kept[position], strict=True))
    for number, (ours, theirs) in enumerate(pairs):
        if difference := _outputs.compare(ours, theirs, rtol, atol):
            elements, index, max_ulps = difference
            output = f" of output {number}" * (len(pairs) > 1)
            detail = (
                f"{elements:,} of {counted(ours.size, 'element')}{output} "
                f"differ{'s' * (elements == 1)}, by up to {max_ulps:,.0f} ULP; the first is "
                f"{list(index)}: expected {theirs[index]!s}, got {ours[index]!s}"
            )
            return {"kind": "values", "detail": detail, "index": index, "max_ulps": max_ulps}
    return None


def _misaligned(kind: str, expected: Calls, position: int) -> dict[str, Any]:
    if kind == "function":
        site = expected.site(position)
        detail = f"the reference called '{site.name}' here, at {site.filename}:{site.lineno}"
    elif kind == "missing":
        detail = "missing call: only the reference makes it"
    else:
        detail = "extra call: the reference does not make it"
    return {"kind": kind, "detail": detail}


def first_divergence(
    actual: Calls, expected: Calls, rtol: float, atol: float
) -> DivergenceInfo | None:
    shared = min(len(actual), len(expected))
    for position in range(min(shared + 1, max(len(actual), len(expected)))):
        found = None
        if position < shared and actual.site(position).name == expected.site(position).name:
            if _same(actual, position, expected, position):
                continue
            found = _other_form(actual, expected, position)
            found = found or _other_values(actual, expected, position, rtol, atol)
            if found is None:
                continue
        if kind := _misalignment(actual, expected, position):
            found = _misaligned(kind, expected, position)
        return _info(actual, expected, position, **(found or {}))
    return None
