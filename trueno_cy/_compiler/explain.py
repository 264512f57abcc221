"""`explain`: runs a fused function with fresh sites, and lists its passes and breaks."""

import collections
import threading
from collections.abc import Callable, Iterable
from types import CodeType, FunctionType, MethodType
from typing import Any

from trueno_cy._compiler import observing, reasons
from trueno_cy._compiler.body import Body
from trueno_cy._compiler.fused import Follower, FusedFunction
from trueno_cy._compiler.observing import Pass, Place, Step
from trueno_cy._compiler.site import Site, body_of
from trueno_cy._compiler.snapshot import restoring
from trueno_cy._compiler.source import NoSource, is_installed, with_sites
from trueno_cy._text import counted, one_line, source_at


def _listed(names: Iterable[str]) -> str:
    counts = collections.Counter(names)
    return ", ".join(f"{name} x{n}" if n > 1 else name for name, n in counts.items())


def _function_of(callee: Any) -> Any:
    while isinstance(callee, MethodType | FusedFunction):
        callee = callee.__func__ if isinstance(callee, MethodType) else vars(callee)["__wrapped__"]
    return callee


class _Explainer(observing.Listener):
    def __init__(self, asked_for: Any, usual: Follower) -> None:
        self._thread, self._asked_for, self._usual = threading.get_ident(), asked_for, usual
        self._counts = collections.Counter[tuple[Any, ...]]()  # by kind, and by what tells apart
        self._texts: dict[tuple[Any, ...], tuple[str, str]] = {}
        self._sites: dict[str, list[Site]] = collections.defaultdict(list)
        self._refusals: dict[tuple[str, str], str] = {}
        self.without_source: dict[CodeType, str] = {}
        self.follower = Follower(self._translate)

    def _translate(self, code: CodeType, follower: Follower) -> CodeType | None:
        if is_installed(code.co_filename) and code is not self._asked_for:
            return None
        try:
            translated = with_sites(code, self._usual if body_of(code) else follower)
        except NoSource as error:
            self.without_source[code] = str(error)
            return None
        self._sites[code.co_filename] += [x for x in translated.co_consts if type(x) is Site]
        self._keep_on(code.co_filename)
        return translated

    def _keep_on(self, filename: str) -> None:
        """A site that gains nothing switches itself off, and would tell no more."""
        for site in self._sites[filename]:
            site.switch_on()

    def _add(self, key: tuple[Any, ...], heading: str, detail: str) -> None:
        if threading.get_ident() == self._thread:
            self._counts[key] += 1
            self._texts.setdefault(key, (heading, detail))

    def run_pass(self, described: Pass, work: Callable[[], Any]) -> Any:
        steps = [x for x in described.values if x.name]
        reads = sum(not x.sources and (x.name or x.detail.ndim) != 0 for x in described.values)
        reduction = described.reduction and described.reduction[0].name
        ends = f"reduces by {reduction}" if reduction else f"writes {len(described.written)}"
        self._add(
            ("pass", frozenset((x.filename, x.line, x.name) for x in steps), reduction),
            f"{counted(len(steps), 'operation')} over {described.shape}, "
            f"reads {counted(reads, 'array')}, {ends}",
            _listed(str(x.name).removesuffix("_uniform") for x in steps),
        )
        return work()

    def note_deferred_pass(self, place: Place, operations: list[str], inputs: str) -> None:
        heading = f"{counted(len(operations), 'operation')} over {inputs}"
        self._add(("pass", place, frozenset(operations)), heading, _listed(operations))

    def note_refusal(self, body: Body, pc: int, is_helper: bool) -> None:
        if is_helper and threading.get_ident() == self._thread:
            self._refusals[body.filename, body.name] = reasons.of_refusal(body, pc)

    def _of_helper(self, function: FunctionType) -> str | None:
        code, call = function.__code__, f"a call of {function.__name__}"
        self.follower.code_for(code)
        if why := self.without_source.get(code):
            return f"{call}, which is not fused since {why}: define it in a file"
        why = self._refusals.get((code.co_filename, code.co_name), "cannot be inlined")
        return f"{call}, which {why}: its work is fused apart from its caller's"

    def note_break(self, place: Place, step: Step) -> None:
        if threading.get_ident() != self._thread:
            return
        self._keep_on(place[0])
        function, reason = _function_of(step.function), reasons.of_step(step)
        if type(function) is FunctionType and not is_installed(function.__code__.co_filename):
            text = self._of_helper(function)
        else:
            text = reason.text if reason else None
        if text:
            self._add(("break", place, text), f"{place[0]}:{place[1]}: {text}", source_at(*place))

    def lines(self, name: str) -> list[str]:
        totals, lines, number = collections.Counter[str](), [], 0
        for key, count in self._counts.items():
            heading, detail = self._texts[key]
            number += key[0] == "pass"
            start = f"pass {number}:" if key[0] == "pass" else "break at"
            lines.append(f"{start} {heading}" + f" ({count:,} times)" * (count > 1))
            lines += [f"    {detail}"] * bool(detail)
            totals[key[0]] += count
        counts = f"{counted(totals['pass'], 'pass', 'es')}, {counted(totals['break'], 'break')}"
        return [f"{name}: {counts}", *lines]


def explain(
    callee: Any, usual: Follower, arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> str:
    function = _function_of(callee)
    code = function.__code__ if type(function) is FunctionType else None
    explainer = _Explainer(code, usual)
    with restoring(function, callee, arguments, keywords), observing.listening(explainer):
        explainer.follower[callee](*arguments, **keywords)
    lines = explainer.lines(getattr(callee, "__name__", "function"))
    if code is None:
        lines.insert(1, "not fused, since it is not a Python function: fuse one that calls it")
    elif why := explainer.without_source.get(code):
        lines.insert(1, f"not fused, since {why}: define it in a file or a notebook, and load that")
    return "\n".join(map(one_line, lines))
