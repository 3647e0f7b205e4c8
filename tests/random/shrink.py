"""Cuts a program down while it still shows a mismatch. It needs one statement, or one brace, per line."""

from collections.abc import Callable
from pathlib import Path

from comparison import Case, Flags
from programs import indent
from statements import SKIPS_ZERO_CELLS, Lines


def depth_at(lines: Lines, number: int) -> int:
    """How many braces are open around a line. `} else {` counts as outside its own."""
    before = sum(line.endswith("{") - line.startswith("}") for line in lines[:number])
    return before - lines[number].startswith("}")


def end_of(lines: Lines, start: int) -> int:
    """The line after the statement that starts at `start`."""
    depth = 0
    for number in range(start, len(lines)):
        depth += lines[number].endswith("{") - lines[number].startswith("}")
        if depth <= 0:
            return number + 1
    return len(lines)


def cut_statements(lines: Lines, depth: int, still_fails: Callable[[Lines], bool]) -> Lines:
    """Tries to drop, or else to unwrap, each statement at one depth. Uses go before their declarations."""
    for start in reversed(range(len(lines))):
        if depth_at(lines, start) != depth or lines[start].startswith("}"):
            continue
        end = end_of(lines, start)
        replacements: list[Lines] = [[]]
        if end - start > 2 and not lines[start].endswith(SKIPS_ZERO_CELLS):
            inside = lines[start + 1 : end - 1]
            replacements.append([line for at, line in enumerate(inside) if depth_at(inside, at) >= 0])
        candidates = (lines[:start] + replacement + lines[end:] for replacement in replacements)
        lines = next(filter(still_fails, candidates), lines)
    return lines


def shrink(source: str, still_fails: Callable[[str], bool]) -> str:
    verdicts: dict[str, bool] = {}

    def remembered(lines: Lines) -> bool:
        text = indent(lines)
        if text not in verdicts:
            verdicts[text] = still_fails(text)
        return verdicts[text]

    lines, before = [line.strip() for line in source.splitlines()], None
    while lines != before:
        before = lines
        deepest = max(len(line) - len(line.lstrip()) for line in indent(lines).splitlines()) // 2
        for depth in range(deepest + 1):
            lines = cut_statements(lines, depth, remembered)
    return indent(lines)


def is_same_kind(found: str | None, mismatch: str) -> bool:
    return found is not None and found.partition(":")[0] == mismatch.partition(":")[0]


def shrink_case(case: Case, flags: Flags, mismatch: str) -> Path:
    """Writes the small program beside the case's. It keeps the kind of mismatch."""
    path = case.path.with_suffix(".small.mote")

    def still_fails(source: str) -> bool:
        path.write_text(source)
        candidate = Case.interpret(path)
        found = candidate.mismatch(flags) if candidate.has_verdict() else None
        return is_same_kind(found, mismatch)

    path.write_text(shrink(case.path.read_text(), still_fails))
    return path
