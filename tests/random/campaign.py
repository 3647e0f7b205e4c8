"""Compares `mote run` with the interpreter on a range of random programs, and keeps those that differ."""

import argparse
import sys
from collections import Counter
from pathlib import Path

from comparison import CONFIGURATIONS, GPU_PLANS, Case, Flags, configuration_for
from derivative_checks import DerivativeCase
from programs import FULL_SIZE
from shrink import shrink_case
from split import RANK_COUNTS, SplitCase


def agrees(case: Case | DerivativeCase, configurations: list[Flags], ranks: int, should_shrink: bool) -> bool:
    for flags in configurations:
        if mismatch := case.mismatch(flags, ranks):
            print(f"{case.path} {' '.join(flags)}\n  {mismatch}", flush=True)
            if should_shrink and ranks == 1 and case.has_verdict():
                small = (
                    shrink_case(case, flags, mismatch)
                    if isinstance(case, Case)
                    else case.shrink(flags, mismatch)
                )
                print(f"  shrunk to {small}", flush=True)
            return False
    return True


def is_same_on_ranks(seed: int, folder: Path, size: int) -> bool:
    case = SplitCase.of_seed(seed, folder, size, configuration_for(seed, on_cpu=True))
    if mismatch := case.mismatch():
        print(f"{case.path} {' '.join(case.flags)}\n  {mismatch}", flush=True)
        return False
    case.path.unlink()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int, help="how many programs to try")
    parser.add_argument("--derivatives", action="store_true", help="check `tangent` and `gradient` kernels")
    parser.add_argument("--ranks", action="store_true", help="run on 2, 3 or 5 ranks")
    parser.add_argument("--all", action="store_true", help="run every configuration, not one per seed")
    parser.add_argument(
        "--gpu", nargs="?", const="cuda-emulated", metavar="TARGET", help="run on a GPU target instead"
    )
    parser.add_argument("--plans", action="store_true", help="with --gpu, take each --gpu-plan in turn")
    parser.add_argument(
        "--size", type=int, choices=range(1, FULL_SIZE + 1), default=FULL_SIZE, help="the parts of `main`"
    )
    parser.add_argument("--shrink", action="store_true", help="cut down each program that differs")
    parser.add_argument("--out", type=Path, default=Path("out/random"), help="where to keep those programs")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)

    kind = DerivativeCase if arguments.derivatives else Case
    mismatches, tally = 0, Counter[str]()
    for seed in range(arguments.first, arguments.first + arguments.count):
        if arguments.ranks and not (arguments.gpu or arguments.derivatives):
            mismatches += not is_same_on_ranks(seed, arguments.out, arguments.size)
            continue
        case = kind.of_seed(seed, arguments.out, arguments.size)
        chosen = CONFIGURATIONS if arguments.all else [configuration_for(seed)]
        if arguments.gpu:
            plan = GPU_PLANS[seed % len(GPU_PLANS) if arguments.plans else 0]
            chosen = [("--target", arguments.gpu, "--gpu-plan", plan)]
        ranks = RANK_COUNTS[seed % len(RANK_COUNTS)] if arguments.ranks else 1
        if agrees(case, chosen, ranks, arguments.shrink):
            for path in arguments.out.glob(f"{case.path.stem}.*"):
                path.unlink()
        else:
            mismatches += 1
        tally.update(case.traits())
    for trait, count in tally.items():
        print(f"{count} {trait}")
    print(f"{arguments.count} programs: {mismatches} differ")
    return int(mismatches > 0)


if __name__ == "__main__":
    sys.exit(main())
