#!/usr/bin/env python3
"""Runs the examples against theory and measurements, prints each error, and exits with 1 on a miss."""

import argparse
import subprocess
import sys
from pathlib import Path

from validation import mpm, sph
from validation.framework import ROOT, Case, MissingDataError, Runner

CASES: dict[str, Case] = {**sph.CASES, **mpm.CASES}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)}; by default all")
    parser.add_argument("--data", type=Path, metavar="DIR", help="the measurements: see docs/validation.md")
    parser.add_argument("--mote", type=Path, default=ROOT / "build/release/bin/mote", help="the executable")
    parser.add_argument("--threads", type=int, help="by default one per core")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.cases if name not in CASES]:
        parser.error(f"no case is called {unknown[0]}; there are {', '.join(CASES)}")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    flags = [] if arguments.threads is None else ["--threads", str(arguments.threads)]
    runner = Runner(arguments.mote, flags, arguments.data)
    missed = []
    for name in arguments.cases or CASES:
        print(name, flush=True)
        try:
            for result in CASES[name](runner):
                print(f"  {result}", flush=True)
                if not result.passed:
                    missed.append(name)
        except MissingDataError as error:
            print(f"  not run: {error}")
            if arguments.cases:
                missed.append(name)
        except subprocess.CalledProcessError as error:
            print(f"  failed: {error.stderr}")
            missed.append(name)
        except (OSError, ValueError) as error:
            print(f"  failed: {error}")
            missed.append(name)
    if missed:
        print(f"Missed: {', '.join(dict.fromkeys(missed))}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
