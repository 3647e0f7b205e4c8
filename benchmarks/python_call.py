"""Times the call of a tiny kernel from Python, in Mote and in Taichi. Both must be installed."""

import argparse
import os
import timeit
from collections.abc import Callable

import numpy as np
import taichi as ti

import mote

CELLS = 16
CALLS, REPEATS = 2000, 15
PROGRAM = f"""
grid g(shape = [{CELLS}]) {{ m: real }}
kernel plain() {{ for c in g {{ c.m += 1 }} }}
kernel scalars(a: real, n: int) {{ for c in g {{ c.m += a * n }} }}
kernel vector(v: real[3]) {{ for c in g {{ c.m += sum(v) }} }}
kernel result() -> real {{ return g[0].m }}
"""


class TaichiProgram:
    def __init__(self, threads: int) -> None:
        ti.init(arch=ti.cpu, cpu_max_num_threads=threads, offline_cache=False, log_level=ti.ERROR)
        m = ti.field(float, CELLS)

        @ti.kernel
        def plain():
            for i in m:
                m[i] += 1

        @ti.kernel
        def scalars(a: float, n: int):
            for i in m:
                m[i] += a * n

        @ti.kernel
        def vector(v: ti.math.vec3):
            for i in m:
                m[i] += v.sum()

        @ti.kernel
        def result() -> float:
            return m[0]

        self.plain, self.scalars, self.vector, self.result = plain, scalars, vector, result


Program = mote.Simulation | TaichiProgram
VECTOR = np.ones(3)
CASES: dict[str, Callable[[Program], object]] = {
    "no arguments": lambda program: program.plain(),
    "two numbers": lambda program: program.scalars(0.5, 2),
    "two numbers by name": lambda program: program.scalars(a=0.5, n=2),
    "a NumPy vector": lambda program: program.vector(VECTOR),
    "a result": lambda program: program.result(),
}


def microseconds(case: Callable[[Program], object], program: Program) -> float:
    return min(timeit.repeat(lambda: case(program), number=CALLS, repeat=REPEATS)) / CALLS * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    threads = parser.parse_args().threads

    ours, theirs = mote.compile(PROGRAM, threads=threads), TaichiProgram(threads)
    print("| Call | Mote, µs | Taichi, µs |\n|---|---|---|")
    for name, case in CASES.items():
        print(f"| {name} | {microseconds(case, ours):.1f} | {microseconds(case, theirs):.1f} |", flush=True)
    if ours.result() != theirs.result():
        raise SystemExit(f"the programs disagree: {ours.result()} and {theirs.result()}")


if __name__ == "__main__":
    main()
