"""Runs MPM88 with several bulk moduli, and plots how far each lets the fluid be compressed."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import mote

MODULI = [50, 100, 200, 400]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=60)
    parser.add_argument("--out", type=Path, default=Path("parameter_study.png"))
    args = parser.parse_args()

    mosaic = [["history"] * len(MODULI), [str(modulus) for modulus in MODULI]]
    figure, axes = plt.subplot_mosaic(mosaic, figsize=(10, 6), layout="constrained")  # type: ignore[arg-type]
    for modulus in MODULI:
        sim = mote.load("mpm88", params={"E": modulus})
        sim.init()
        times, compressions = [], []
        for _ in range(args.frames):
            sim.frame()
            times.append(sim.time)
            compressions.append(100 * (1 - np.mean(sim.fluid.J.numpy())))
        print(f"E = {modulus}: peak compression {max(compressions):.2f}%")

        axes["history"].plot(times, compressions, label=f"E = {modulus}")
        last = axes[str(modulus)]
        x, y = sim.fluid.x.numpy().T
        last.scatter(x, y, c=np.linalg.norm(sim.fluid.v, axis=1), s=0.5, vmin=0, vmax=4)
        last.set(title=f"E = {modulus}, t = {sim.time:.2f}", xlim=(0, 1), ylim=(0, 1), aspect="equal")

    axes["history"].set(xlabel="time", ylabel="mean compression (%)")
    axes["history"].legend()
    figure.savefig(args.out)
    print(f"Wrote {args.out}")


if __name__ == "__main__":
    main()
