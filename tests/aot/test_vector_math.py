"""Where glibc lacks a function on vectors, as most are lacking before version 2.35, SLEEF's is called."""

import json
import math
import platform

import numpy as np
import pytest
from hosts import run, write_host

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86 calls vector functions")

UNARY = ["exp", "log", "log2", "log10", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"]
CALLS = [*(f"{name}(x)" for name in [*UNARY, "cbrt", "erf", "erfc"]), "atan2(x, x - 1)", "(x + 1) ** x"]
COUNT = 63
SOURCE = f"""
    particles row(count = {COUNT}) {{ x: real; values: real[{len(CALLS)}] }}
    kernel show() {{
      for p in row {{ p.x = real(p.id + 1) / {COUNT + 1} }}
      for p in row {{ let x = p.x; p.values = [{", ".join(CALLS)}] }}
      for k in 0..{COUNT} {{ print(row[k].values) }}
    }}
    kernel main() {{ show() }}
"""


def hide_glibcs_functions(mote):
    (mote.folder / "old").mkdir()
    run("gcc", "-shared", "-xc", "/dev/null", "-o", mote.folder / "old/libmvec.so.1")
    mote.env["LD_LIBRARY_PATH"] = str(mote.folder / "old")


@pytest.mark.parametrize("lanes", [4, 8, 16])
@pytest.mark.parametrize(("real", "dtype"), [("f32", np.float32), ("f64", np.float64)])
def test_sleef_is_within_four_ulp(mote, real, dtype, lanes):
    hide_glibcs_functions(mote)
    found = [json.loads(line) for line in mote.prints(SOURCE, "--real", real, "--lanes", lanes)]
    inputs = [(k + 1) / (COUNT + 1) for k in range(COUNT)]
    expected = [[eval(call, vars(math) | {"x": x}) for call in CALLS] for x in inputs]
    np.testing.assert_array_max_ulp(np.array(found, dtype), np.array(expected, dtype), 4)


def test_a_built_library_finds_sleef_and_code_cached_for_a_later_glibc_is_not_used(mote):
    mote.prints(SOURCE)
    hide_glibcs_functions(mote)
    printed = mote.prints(SOURCE)

    mote("build", mote.write(SOURCE), "-o", "lib")
    needed = run("nm", "--dynamic", "--undefined-only", mote.folder / "lib/libprogram.so")
    assert needed.count("Sleef_") == len(CALLS)
    assert "_ZGV" not in needed
    body = "program_program *p; if (program_create(NULL, &p) || program_show(p)) return 1;"
    assert run(write_host(mote, body, "program")).splitlines() == printed
