"""Compares the gradient of a program's `loss` by its `a` with its tangents, and with differences."""

import json
import textwrap

import numpy as np

HEAD = """
type real = f64
param memory = 1e9
var a: real[3] = [0.7, -0.4, 1.3]
kernel dloss = gradient(loss, wrt = [a], memory = memory)
kernel jloss = tangent(loss, wrt = [a])
"""

MAIN = """
kernel main() {
  let start = a
  for k in 0..3 {
    a = start; reset(); let value = loss()
    a = start + 1e-6 * eye(3)[k]; reset(); let above = loss()
    a = start - 1e-6 * eye(3)[k]; reset(); let below = loss()
    a = start; reset(); let again = dloss()
    a = start; a.tangent = eye(3)[k]; reset(); let once_more, slope = jloss()
    print(f"{[value, again, once_more, a.grad[k], slope, (above - below) / 2e-6]:.17g}")
  }
}
"""


def whole(source):
    """`reset`, if the source has one, undoes what `loss` leaves behind."""
    return HEAD + textwrap.dedent(source) + ("" if "fn reset" in source else "fn reset() {}") + MAIN


def measure(mote, source, *words):
    lines = [line for line in mote.prints(whole(source), *words) if line.startswith("[")]
    rows = [json.loads(line.replace("nan", "NaN").replace("inf", "Infinity")) for line in lines]
    value, again, once_more, reverse, forward, differences = np.array(rows).T
    np.testing.assert_allclose([again, once_more], [value, value], rtol=1e-12, equal_nan=False)
    return reverse, forward, differences


def check(mote, source, *words, expected=None):
    reverse, forward, differences = measure(mote, source, *words)
    size = np.abs(forward).max()
    np.testing.assert_allclose(reverse, forward, rtol=0, atol=1e-10 * size, equal_nan=False)
    if expected is None:
        assert size > 1e-3
        np.testing.assert_allclose(reverse, differences, rtol=0, atol=1e-6 * size)
    else:
        np.testing.assert_allclose(reverse, expected, rtol=1e-12, atol=1e-14)
