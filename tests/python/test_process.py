"""Threads, signals, forks and the end of the interpreter."""

import ctypes
import gc
import pickle
import signal
import sys
import threading
import types
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import mote

PROGRAM = """
var n: i64 = 0
particles dust(count = 50_000) { m: real }
kernel init() {}
kernel add() { n += 1; for p in dust { p.m += 1 } }
kernel work(rounds: int) {
  print("begun")
  for _ in 0..rounds { for p in dust { p.m = sin(p.m) + 1 } }
  n += 1
}
kernel forever() {
  print("begun")
  while n >= 0 { n = (n + 1) % 1000 }
}
"""
PRELUDE = f"""
        import mote, os, sys, threading
        sim = mote.compile({PROGRAM!r}, threads=2)
        def start_endless_call():
            begun = threading.Event()
            sys.stdout = type("Out", (), {{"write": lambda *_: begun.set()}})()
            threading.Thread(target=sim.forever, daemon=True).start()
            begun.wait()
            sys.stdout = sys.__stdout__
"""


@pytest.fixture
def sim():
    return mote.compile(PROGRAM, threads=2)


@pytest.fixture
def when_begun(monkeypatch):
    """Has a function called as soon as a kernel prints."""

    def arrange(action):
        out = types.SimpleNamespace(write=lambda text: text == "begun" and action())
        monkeypatch.setattr(sys, "stdout", out)

    return arrange


def press_ctrl_c(after):
    threading.Timer(after, signal.raise_signal, [signal.SIGINT]).start()


def test_ctrl_c_lets_a_short_call_finish(sim, when_begun):
    when_begun(lambda: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        sim.work(10)
    assert sim.n == 1


@pytest.mark.parametrize(("kernel", "arguments"), [("forever", ()), ("work", (2**31 - 1,))])
def test_ctrl_c_ends_a_long_call(sim, when_begun, kernel, arguments):
    # The timer's thread needs the GIL, so this also shows that a call releases it.
    when_begun(lambda: press_ctrl_c(after=0.05))
    with pytest.raises(KeyboardInterrupt, match="state is lost"):
        sim[kernel](*arguments)
    with pytest.raises(mote.RunError, match="invalid"):
        len(sim.dust)
    sim.init()
    assert sim.n == 0


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(
    "loop",
    [
        "for p in a { while p.x[0] > -1 { p.n += 1 } }",
        # The last particle is in the share of a helper, so the caller is left to wait.
        "for p in a { while p.id == 299_999 and p.x[0] > -1 { p.n += 1 } }",
        "for p in a { for _ in 0..huge { p.m = sin(p.m) + 1 } }",
        "for p in a { for _ in 0..4000 { for _ in 0..4000 { for _ in 0..4000 { p.m = sin(p.m) + 1 } } } }",
        "for p in a { for q in a { p.m = sin(p.m) + q.x[0] } }",
        "for p in a { for q, d in near(a.x, p.x, 1) { p.m = sin(p.m) + 1 } }",
        "parallel for i in 0..huge { sum += sin(f64(i)) }",
    ],
)
def test_ctrl_c_ends_a_parallel_loop(when_begun, loop, threads):
    source = f"""
        var huge: i64 = 2 ** 60
        var sum: f64 = 0
        particles a(count = 300_000) {{ x: real[2]; m: real; n: int }}
        kernel init() {{}}
        kernel spin() {{ print("begun"); {loop} }}
    """
    sim = mote.compile(source, threads=threads)

    def press_twice():
        press_ctrl_c(after=0.2)
        signal.raise_signal(signal.SIGINT)

    when_begun(press_twice)
    with pytest.raises(KeyboardInterrupt, match="state is lost"):
        sim.spin()
    sim.init()
    assert len(sim.a) == 300_000


def test_a_signal_handler_may_run_another_simulation_during_a_parallel_loop(sim, when_begun):
    source = """
        particles a(count = 99_999) { n: int }
        kernel spin() { print("begun"); for p in a { while p.n >= 0 { p.n = (p.n + 1) % 9 } } }
    """
    spinning = mote.compile(source, threads=2)

    def handle(*_):
        sim.add()
        raise TimeoutError

    previous = signal.signal(signal.SIGALRM, handle)
    when_begun(lambda: signal.setitimer(signal.ITIMER_REAL, 0.05))
    try:
        with pytest.raises(TimeoutError):
            spinning.spin()
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert sim.dust.m.numpy().tolist() == [1] * 50_000


def test_the_hosts_rounding_reaches_neither_the_compiler_nor_a_kernel():
    source = """
        const folded = f64(1) / 3
        kernel thirds(one: f64) -> f64, f64 { return one / 3, folded }
    """
    libm, upward, nearest = ctypes.CDLL("libm.so.6"), 0x800, 0
    assert libm.fesetround(upward) == 0
    try:
        thirds = mote.compile(source, cache=False).thirds(1.0)
        assert libm.fegetround() == upward
    finally:
        libm.fesetround(nearest)
    assert thirds == (1 / 3, 1 / 3)


def test_a_second_signal_ends_the_call_at_once(sim, when_begun):
    numbers = iter(range(1000))

    def handle(*_):
        if (number := next(numbers)) == 0:
            signal.setitimer(signal.ITIMER_REAL, 0.01)
        raise TimeoutError(number)

    previous = signal.signal(signal.SIGALRM, handle)
    when_begun(lambda: signal.setitimer(signal.ITIMER_REAL, 0.05))
    try:
        with pytest.raises(TimeoutError, match=r"^1"):
            sim.forever()
    finally:
        signal.signal(signal.SIGALRM, previous)


def test_a_use_from_inside_a_call_is_refused(sim, when_begun):
    when_begun(sim.add)
    with pytest.raises(mote.Error, match="in the middle of a call"):
        sim.work(1)
    assert sim.n == 1


@pytest.mark.parametrize("target", ["cpu", "cuda-emulated"])
def test_simulations_in_threads_keep_apart(target):
    def run(count):
        source = "var n = 0\nparticles a(count = 9) { m: int }\nkernel add() { for p in a { p.m += n } }"
        sim = mote.compile(source, params={"n": count}, target=target, threads=2)
        for _ in range(20):
            sim.add()
        return sim.a.m.numpy().sum()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, range(4))) == [0, 180, 360, 540]


def test_threads_take_turns_with_one_simulation(sim):
    def use(_):
        sim.add()
        return np.ptp(sim.dust.m.numpy())

    with ThreadPoolExecutor(4) as pool:
        assert not any(pool.map(use, range(60)))
    assert sim.n == sim.dust.m[0] == 60


def test_a_forked_process_goes_on_with_its_own_copy(script):
    printed = script(f"""{PRELUDE}
        import multiprocessing
        def add(times):
            for _ in range(times):
                sim.add()
            return int(sim.dust.m[0]) + mote.compile("var n = 100").n
        sim.add()
        with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
            print(pool.map(add, [1, 2]), sim.n)
    """)
    assert printed.stdout == "[102, 103] 1\n"


def test_a_process_forked_during_a_call_is_refused(script):
    printed = script(f"""{PRELUDE}
        start_endless_call()
        if os.fork() == 0:
            sim.add()
        os.wait()
    """)
    assert "in a process that was forked meanwhile" in printed.stderr


def test_python_exits_quietly_during_a_daemon_threads_call(script):
    assert script(f"{PRELUDE}\n        start_endless_call()\n        sys.exit(3)", status=3).stderr == ""


def test_a_simulation_cannot_be_pickled(sim):
    with pytest.raises(TypeError, match="load the program again"):
        pickle.dumps(sim)


def test_a_simulation_is_freed_with_its_last_part():
    gc.disable()
    try:
        sim = mote.compile(PROGRAM, threads=1)
        session, field = weakref.ref(sim._session), sim.dust.m
        sim.add()
        del sim
        values = field.numpy()
        del field
        assert session() is None
        assert values.sum() == 50_000
    finally:
        gc.enable()
