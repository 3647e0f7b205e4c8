"""Runs a program in the interpreter and in `mote`, and says how the two differ."""

import enum
import itertools
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from random import Random
from tempfile import NamedTemporaryFile, TemporaryDirectory

from programs import FULL_SIZE, generate
from regions import IN_ORDER
from world import MODULE

sys.path.append(str(Path(__file__).parents[1] / "e2e"))
from ranks import ENVIRONMENT, launcher

MOTE = Path(os.environ.get("MOTE", Path(__file__).parents[2] / "build/release/bin/mote")).resolve()
INTERPRETER = MOTE.with_name("mote-interpret")
TIMEOUT_SECONDS = 900

Flags = tuple[str, ...]
OPTIMIZED: Flags = ("--threads", "2")
EMULATED_GPU: Flags = ("--target", "cuda-emulated")
GPU_PLANS = [
    f"{scatter},{threads},{bins}"
    for scatter in ("tiles", "warps")
    for threads in (256, 128)
    for bins in ("usual", "small", "large")
]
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
    EMULATED_GPU,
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
        with NamedTemporaryFile("w", dir=path.parent, suffix=".tmp") as serial:
            serial.write(
                path.read_text().replace(IN_ORDER, IN_ORDER.replace("parallel", " " * len("parallel")))
            )
            serial.flush()
            result = subprocess.run([INTERPRETER, serial.name], capture_output=True, text=True, check=False)
        return Case(path, result.returncode, result.stdout, result.stderr)

    @staticmethod
    def of_seed(seed: int, folder: Path, size: int = FULL_SIZE) -> "Case":
        """The seed's first program that has just one right answer."""
        path = folder / f"seed{seed}.mote"
        shutil.copy(MODULE, folder)
        for attempt in itertools.count():
            path.write_text(generate(seed, attempt, size))
            case = Case.interpret(path)
            if not case.needs_another_attempt():
                break
        return case

    def needs_another_attempt(self) -> bool:
        # The generator does not track which reads follow a scatter to the same index.
        return self.status == Status.NO_VERDICT or "a scatter takes effect" in self.error

    def traits(self) -> dict[str, bool]:
        """What a campaign counts."""
        return {"end in a run-time error": self.status == Status.FAILED}

    def has_verdict(self) -> bool:
        return self.status in (Status.FINISHED, Status.FAILED)

    def mismatch(self, flags: Flags, ranks: int = 1) -> str | None:
        """Starts with a word for the kind of mismatch, and a colon."""
        if not self.has_verdict():
            return f"interpreter: status {self.status}\n{self.error}"
        result = run_mote(self.path, flags, ranks)
        if isinstance(result, str):
            return result
        if result.returncode != self.status or not self.is_same_error(result.stderr):
            return f"error: expected {self.error.splitlines()}, got {result.stderr[:1000]!r}"
        if difference := output_mismatch(lines_of(self.output), lines_of(result.stdout)):
            return difference
        return self.blocks_mismatch(flags, ranks) if self.status == Status.FINISHED and self.error else None

    def blocks_mismatch(self, flags: Flags, ranks: int) -> str | None:
        """The interpreter has listed the grids for which the language says how many blocks are held."""
        with TemporaryDirectory() as folder:
            report = Path(folder) / "report.json"
            call_mote(ranks, "bench", self.path, "--no-cache", "--json", report, *flags).check_returncode()
            held = {grid["name"]: grid["active_blocks"] for grid in json.loads(report.read_text())["grids"]}
        for name, count in map(str.split, self.error.splitlines()):
            if held[name] != int(count):
                return f"blocks: `{name}` should hold {count}, and holds {held[name]}"
        return None

    def resume_mismatch(self) -> str | None:
        """Stops between the laps. Checkpoints show even bins that differ."""
        path = self.path.with_name("frames.mote")
        path.write_text(as_frames(self.path.read_text()))

        def run(*words: str | Path) -> tuple[int, str]:
            command = [MOTE, "run", path, "--allow-nan", *words]
            result = subprocess.run(command, capture_output=True, text=True, check=False)
            return result.returncode, result.stdout

        whole, parts = path.with_name("whole"), path.with_name("parts")
        expected = run("--frames", "2", "--out", whole, "--overwrite", "--checkpoint-every", "0")
        first = run("--frames", "1", "--out", parts, "--overwrite")
        second = run("--frames", "2", "--resume", parts) if first[0] == 0 else (first[0], "")
        if (second[0], first[1] + second[1]) != expected or not expected[1]:
            return "resume: the output differs"
        saved = [[file.read_bytes() for file in folder.glob("*.ckpt")] for folder in (whole, parts)]
        return None if saved[0] == saved[1] else "resume: the checkpoints differ"

    def is_same_error(self, message: str) -> bool:
        """The place, the values and the element must agree, and the wording need not."""
        first_line = message.partition("\n")[0]
        return self.status == Status.FINISHED or all(part in first_line for part in self.error.splitlines())


def as_frames(source: str) -> str:
    """Makes each lap of a random program a frame."""
    start, _, lap = source.partition("  for lap in 0..2 {\n")
    start = start.replace("kernel main()", "var lap = 0\nkernel init()")
    return f"{start}}}\nkernel frame() {{\n{lap.rstrip()[:-1].rstrip()[:-1]}lap += 1\n}}\n"


def call_mote(ranks: int, *words: str | Path) -> subprocess.CompletedProcess[str]:
    command = [*(launcher(ranks) if ranks > 1 else []), MOTE, *words]
    environment = os.environ | ENVIRONMENT
    return subprocess.run(
        command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS, check=False, env=environment
    )


def run_mote(path: Path, flags: Flags, ranks: int = 1) -> subprocess.CompletedProcess[str] | str:
    """Gives the mismatch instead, if the run hangs or crashes."""
    try:
        result = call_mote(ranks, "run", "--no-output", path, "--no-cache", *flags)
    except subprocess.TimeoutExpired:
        return f"hang: no end after {TIMEOUT_SECONDS} s"
    return (
        result
        if result.returncode in (0, 1)
        else f"crash: status {result.returncode}\n{result.stderr[:1000]}"
    )


def output_mismatch(expected_lines: list[str], printed_lines: list[str]) -> str | None:
    for number, (expected, printed) in enumerate(
        itertools.zip_longest(expected_lines, printed_lines), start=1
    ):
        if expected != printed:
            return f"output: line {number} should be {expected!r}, and is {printed!r}"
    return None


def lines_of(output: str) -> list[str]:
    """The sign of a zero is unspecified after `min` and `max`, and in a reassociated sum."""
    return re.sub(r"-(0\.0)\b", r"\1", output).splitlines()


def configuration_for(seed: int, on_cpu: bool = False) -> Flags:
    """Half of all seeds get every pass, since that is what users run."""
    rng = Random(f"flags {seed}")
    with_every_pass = [flags for flags in CONFIGURATIONS if flags == OPTIMIZED or "--lanes" in flags]
    others = [flags for flags in CONFIGURATIONS if flags not in with_every_pass]
    others = [flags for flags in others if not on_cpu or flags != EMULATED_GPU]
    return rng.choice(rng.choice((with_every_pass, others)))
