"""Compares `mote run` with the interpreter on a range of random programs, and keeps those that differ."""

import argparse
import sys
from pathlib import Path

from comparison import CONFIGURATIONS, EMULATED_GPU, Case, Flags, Status, configuration_for
from programs import FULL_SIZE
from shrink import shrink_case


def agrees(case: Case, configurations: list[Flags], should_shrink: bool) -> bool:
    for flags in configurations:
        if mismatch := case.mismatch(flags):
            print(f"{case.path} {' '.join(flags)}\n  {mismatch}", flush=True)
            if should_shrink and case.has_verdict():
                print(f"  shrunk to {shrink_case(case, flags, mismatch)}", flush=True)
            return False
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int, help="how many programs to try")
    parser.add_argument("--all", action="store_true", help="run every configuration, not one per seed")
    parser.add_argument("--gpu", action="store_true", help="run on the emulated GPU instead")
    parser.add_argument(
        "--size", type=int, choices=range(1, FULL_SIZE + 1), default=FULL_SIZE, help="the parts of `main`"
    )
    parser.add_argument("--shrink", action="store_true", help="cut down each program that differs")
    parser.add_argument("--out", type=Path, default=Path("out/random"), help="where to keep those programs")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)

    mismatches = errors = 0
    for seed in range(arguments.first, arguments.first + arguments.count):
        case = Case.of_seed(seed, arguments.out, arguments.size)
        errors += case.status == Status.FAILED
        chosen = CONFIGURATIONS if arguments.all else [configuration_for(seed)]
        if agrees(case, [EMULATED_GPU] if arguments.gpu else chosen, arguments.shrink):
            case.path.unlink()
        else:
            mismatches += 1
    print(f"{arguments.count} programs, {errors} of which end in a run-time error: {mismatches} differ")
    return int(mismatches > 0)


if __name__ == "__main__":
    sys.exit(main())
