"""Runs a program on several ranks and as one process, which must give the same bytes."""

import itertools
import os
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

from comparison import MOTE, TIMEOUT_SECONDS, Flags, as_frames
from programs import Program
from ranks import ENVIRONMENT, launcher
from world import MODULE, World

RANK_COUNTS = (2, 3, 5)
# A program that one process needs longer for gives way to the seed's next.
MOST_SECONDS = 15


class WideWorld(World):
    """Large enough for several ranks to have a part. No interpreter judges it, so its sums may round."""

    SIDES: Sequence[tuple[int, int]] = ((20000, 0), (300, 50), (40, 24), (9, 5))
    COUNTS: Sequence[int] = (0, 17, 600, 4096, 4100, 4100, 8200, 8200, 9000)


@dataclass(frozen=True)
class Outcome:
    status: int
    output: str
    error: str
    files: dict[str, bytes]


@dataclass(frozen=True)
class SplitCase:
    path: Path
    ranks: int
    flags: Flags
    expected: Outcome

    @staticmethod
    def of_seed(seed: int, folder: Path, size: int, flags: Flags) -> "SplitCase":
        path = folder / f"seed{seed}.mote"
        shutil.copy(MODULE, folder)
        for attempt in itertools.count():
            program = Program(Random(f"{seed}.{attempt}"), WideWorld(Random(seed + attempt // 4 * 10**9)))
            path.write_text(as_frames(program.write_out(size)))
            expected = run(path, 1, flags, MOST_SECONDS)
            if expected and (expected.output or expected.files):
                break
        assert expected
        return SplitCase(path, RANK_COUNTS[seed % len(RANK_COUNTS)], flags, expected)

    def mismatch(self) -> str | None:
        got = run(self.path, self.ranks, self.flags, TIMEOUT_SECONDS)
        if not got:
            return f"hang: no end on {self.ranks} ranks"
        if (got.status, got.error) != (self.expected.status, self.expected.error):
            return f"error: on {self.ranks} ranks, {got.status} {got.error!r} for {self.expected.error!r}"
        for line, wanted in itertools.zip_longest(got.output.splitlines(), self.expected.output.splitlines()):
            if line != wanted:
                return f"output: on {self.ranks} ranks, {line!r} for {wanted!r}"
        differing = {name for name, _ in set(got.files.items()) ^ set(self.expected.files.items())}
        return f"files: on {self.ranks} ranks, {sorted(differing)}" if differing else None


def run(path: Path, ranks: int, flags: Flags, seconds: float) -> Outcome | None:
    """Gives nothing if it takes longer."""
    out = path.with_suffix(".out")
    shutil.rmtree(out, ignore_errors=True)
    command = [*(launcher(ranks) if ranks > 1 else []), str(MOTE), "run", str(path), "--out", str(out)]
    command += ["--frames", "2", "--allow-nan", "--grids", "--no-cache", *flags]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=os.environ | ENVIRONMENT
    ) as process:
        try:
            output, messages = process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            # A launcher passes it on to its ranks.
            process.terminate() if ranks > 1 else process.kill()
            return None
    error = next((line for line in messages.splitlines() if "error" in line), "")
    files = {
        file.name: file.read_bytes() for file in out.rglob("*") if file.suffix in (".ckpt", ".vtp", ".vti")
    }
    shutil.rmtree(out, ignore_errors=True)
    return Outcome(process.returncode, output, error, files)
