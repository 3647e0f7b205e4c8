"""Runs a program in the interpreter and in `mote`, and says how the two differ."""

import enum
import itertools
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from random import Random

from programs import generate

MOTE = Path(os.environ.get("MOTE", Path(__file__).parents[2] / "build/release/bin/mote")).resolve()
INTERPRETER = MOTE.with_name("mote-interpret")
TIMEOUT_SECONDS = 120

Flags = tuple[str, ...]
OPTIMIZED: Flags = ("--threads", "2")
EMULATED_GPU: Flags = ("--target", "cuda-emulated")
CONFIGURATIONS: list[Flags] = [
    OPTIMIZED,
    *(
        ("--disable", name, "--threads", "1")
        for name in ("vectorize", "bls", "factor", "fuse", "fold", "all")
    ),
    ("--lanes", "4", "--threads", "3"),
    ("--lanes", "8", "--threads", "5"),
    ("--lanes", "16", "--threads", "1"),
    ("--strict-math", "--threads", "2"),
]


class Status(enum.IntEnum):
    """The interpreter's exit status."""

    FINISHED = 0
    FAILED = 1
    INVALID = 2
    NO_VERDICT = 3
    BROKEN = 4


@dataclass(frozen=True)
class Case:
    """A program's file, and what the interpreter makes of it."""

    path: Path
    status: int
    output: str
    error: str

    @staticmethod
    def interpret(path: Path) -> "Case":
        result = subprocess.run([INTERPRETER, path], capture_output=True, text=True, check=False)
        return Case(path, result.returncode, result.stdout, result.stderr)

    @staticmethod
    def of_seed(seed: int, folder: Path) -> "Case":
        """The seed's first program that has just one right answer."""
        path = folder / f"seed{seed}.mote"
        for attempt in itertools.count():
            path.write_text(generate(seed, attempt))
            case = Case.interpret(path)
            if case.status != Status.NO_VERDICT:
                break
        return case

    def has_verdict(self) -> bool:
        return self.status in (Status.FINISHED, Status.FAILED)

    def mismatch(self, flags: Flags) -> str | None:
        """Starts with a word for the kind of mismatch, and a colon."""
        if not self.has_verdict():
            return f"interpreter: status {self.status}\n{self.error}"
        command = [str(MOTE), "run", str(self.path), "--no-cache", *flags]
        try:
            result = subprocess.run(
                command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS, check=False
            )
        except subprocess.TimeoutExpired:
            return f"hang: no end after {TIMEOUT_SECONDS} s"
        if result.returncode not in (0, 1):
            return f"crash: status {result.returncode}\n{result.stderr[:1000]}"
        if result.returncode != self.status or not self.is_same_error(result.stderr):
            return f"error: expected {self.error.splitlines()}, got {result.stderr[:1000]!r}"
        pairs = itertools.zip_longest(lines_of(self.output), lines_of(result.stdout))
        for number, (expected, printed) in enumerate(pairs, start=1):
            if expected != printed:
                return f"output: line {number} should be {expected!r}, and is {printed!r}"
        return None

    def is_same_error(self, message: str) -> bool:
        """The place, the values and the element must agree, and the wording need not."""
        first_line = message.partition("\n")[0]
        return self.status == Status.FINISHED or all(part in first_line for part in self.error.splitlines())


def lines_of(output: str) -> list[str]:
    """The sign of a zero is unspecified after `min` and `max`, and in a reassociated sum."""
    return re.sub(r"-(0\.0)\b", r"\1", output).splitlines()


def configuration_for(seed: int) -> Flags:
    """Half of all seeds get every pass, since that is what users run."""
    rng = Random(f"flags {seed}")
    with_every_pass = [flags for flags in CONFIGURATIONS if flags == OPTIMIZED or "--lanes" in flags]
    others = [flags for flags in CONFIGURATIONS if flags not in with_every_pass]
    return rng.choice(rng.choice((with_every_pass, others)))
