"""Finds a string's stiffness and damping from its shape some time after a pluck, with SciPy's L-BFGS."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

import mote

STRING = """
const dt = 0.002
var stiffness: real
var damping: real
grid string(shape = 64, boundary = zero) { height: real; speed: real; recorded: real }

kernel misfit() -> real {
  for c in string { c.height = exp(-((c.index[0] - 20) / 6) ** 2); c.speed = 0 }
  for _ in 0..250 {
    for c in string {
      let bend = string[c.index - 1].height - 2 * c.height + string[c.index + 1].height
      c.speed += dt * (stiffness * bend - damping * c.speed)
    }
    for c in string { c.height += dt * c.speed }
  }
  var total = 0.0
  for c in string { total += (c.height - c.recorded) ** 2 }
  return total
}

kernel dmisfit = gradient(misfit, wrt = [stiffness, damping])
"""
TRUTH, GUESS = (900, 1.5), (500, 0.5)


def main() -> None:
    sim = mote.compile(STRING, real="f64")
    sim.stiffness, sim.damping = TRUTH
    sim.misfit()
    sim.string.recorded = sim.string.height

    # Logarithms keep both positive, and of a like scale.
    def misfit_and_gradient(logarithms: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        material = np.exp(logarithms)
        sim.stiffness, sim.damping = material
        return sim.dmisfit(), material * [sim.stiffness.grad, sim.damping.grad]

    best = minimize(misfit_and_gradient, np.log(GUESS), jac=True, method="L-BFGS-B", tol=1e-12)
    for label, (stiffness, damping) in {"true": TRUTH, "guess": GUESS, "found": np.exp(best.x)}.items():
        print(f"{label:5} stiffness {stiffness:.7g}, damping {damping:.7g}")
    print(f"misfit {best.fun:.1e} after {best.nfev} gradients")


if __name__ == "__main__":
    main()
