"""Shared by every NAME.py: options, the start's hash (the same as noise.mote), and timing."""

import argparse
import json
import os
import time

os.environ.update(ENABLE_TAICHI_HEADER_PRINT="False", TI_SKIP_VERSION_CHECK="ON")
import taichi as ti

parser = argparse.ArgumentParser()
parser.add_argument("--threads", type=int, default=2)
parser.add_argument("--frames", type=int, default=3)
parser.add_argument("--variant", default="")
parser.add_argument("-D", dest="params", action="append", default=[], metavar="NAME=VALUE")
args = parser.parse_args()
ti.init(
    arch=ti.cpu, cpu_max_num_threads=args.threads, log_level=ti.ERROR, offline_cache=False, unrolling_limit=0
)


def param(name, default):
    """A size that -D may set, as it sets a `param` in Mote."""
    return int(dict(given.split("=") for given in args.params).get(name, default))


@ti.func
def rnd(i, k):
    h = (i * 8 + k) * 1664525 + 1013904223
    h = (h ^ ((h >> 15) & 0x1FFFF)) * 0x2C1B3C6D
    h = (h ^ ((h >> 12) & 0xFFFFF)) * 0x297A2D39
    return ((h ^ ((h >> 15) & 0x1FFFF)) & 0xFFFFFF) / 16777216


@ti.func
def rnd3(i, k):
    return ti.Vector([rnd(i, k), rnd(i, k + 1), rnd(i, k + 2)])


def run(init, frame):
    """frame() returns the checksum. The first frame compiles and is not timed."""
    t0 = time.perf_counter()
    init()
    frame()
    ti.sync()
    t1 = time.perf_counter()
    for _ in range(args.frames):
        check = frame()
    ti.sync()
    per = (time.perf_counter() - t1) / args.frames
    print(json.dumps({"seconds_per_frame": per, "check": check, "init_and_compile_seconds": t1 - t0 - per}))


def run_steps(init, step, steps, check):
    """For a solver whose frame is some calls of one kernel."""

    def frame():
        for _ in range(steps):
            step()
        return check()

    run(init, frame)
