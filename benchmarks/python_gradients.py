"""Times a gradient as a bare kernel, from NumPy, and through PyTorch and JAX. Prints a table in µs."""

import time
import timeit
from collections.abc import Callable

import jax
import numpy as np
import torch

import mote.jax
import mote.torch

PROGRAM = """
param n = 1
param steps = 1
particles body(count = n) { x: real[3]; v: real[3]; mass: real }
kernel advance() {
  for p in body { p.x = 0; p.v = 1 }
  for _ in 0..steps { for p in body { p.v -= 0.01 * sin(p.x) / p.mass; p.x += 0.01 * p.v } }
}
kernel loss() -> real {
  advance()
  var total = 0.0
  for p in body { total += dot(p.x, p.x) }
  return total
}
kernel dloss = gradient(loss, wrt = [body.mass])
kernel dadvance = gradient(advance, wrt = [body.mass], of = [body.x])
"""
SIZES = [(4, 1), (1_000_000, 1), (100_000, 100)]


def ways(n: int, steps: int) -> dict[str, Callable[[], object]]:
    sim = mote.compile(PROGRAM, params={"n": n, "steps": steps}, threads=1)
    sim.body.mass = mass = np.ones(n, np.float32)
    seed = np.ones((n, 3), np.float32)
    tensor, array = torch.ones(n, requires_grad=True), jax.numpy.ones(n)
    torch_loss, torch_advance = mote.torch.function(sim.dloss), mote.torch.function(sim.dadvance)
    jax_loss = jax.grad(mote.jax.function(sim.dloss))
    jax_advance = mote.jax.function(sim.dadvance)
    jit_loss, jit_advance = jax.jit(jax_loss), jax.jit(jax.value_and_grad(lambda m: jax_advance(m).sum()))

    def numpy_loss() -> object:
        sim.body.mass = mass
        return sim.dloss(), sim.body.mass.grad.numpy()

    def numpy_advance() -> object:
        sim.body.mass = mass
        sim.advance()
        x = sim.body.x.numpy()
        sim.body.x.grad = seed
        sim.dadvance()
        return x, sim.body.mass.grad.numpy()

    return {
        "Loss: the kernel alone": sim.dloss,
        "Loss: NumPy in and out": numpy_loss,
        "Loss: PyTorch": lambda: torch.autograd.grad(torch_loss(tensor), tensor),
        "Loss: JAX, `jit`": lambda: jax.block_until_ready(jit_loss(array)),
        "Loss: JAX, no `jit`": lambda: jax.block_until_ready(jax_loss(array)),
        "`of`: the two kernels alone": lambda: (sim.advance(), sim.dadvance()),
        "`of`: NumPy in and out": numpy_advance,
        "`of`: PyTorch": lambda: torch.autograd.grad(torch_advance(tensor).sum(), tensor),
        "`of`: JAX, `jit`": lambda: jax.block_until_ready(jit_advance(array)),
    }


def microseconds(way: Callable[[], object]) -> float:
    """Processor time, which other programs disturb less than they do the clock."""
    way()
    timer = timeit.Timer(way, timer=time.process_time)
    calls = max(1, int(0.02 / timer.timeit(1)))
    return 1e6 * min(timer.repeat(5, calls)) / calls


def main() -> None:
    torch.set_num_threads(1)
    columns = [{label: microseconds(way) for label, way in ways(*size).items()} for size in SIZES]
    print("| Particles, steps |", *(f"{n:,}, {steps} |" for n, steps in SIZES))
    print("|---" * (len(SIZES) + 1) + "|")
    for label in columns[0]:
        print(f"| {label} |", *(f"{column[label]:,.0f} |" for column in columns))


if __name__ == "__main__":
    main()
