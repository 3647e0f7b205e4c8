"""SPIR-V is valid, a driver that is not Mote's gives the CPU's results, and unfit devices are refused."""

import re
import shutil
import subprocess

import check
import pytest

from harness import BINARY, ROOT, opencl_devices
from ranks import on_ranks
from test_gpu import stems

OPENCL = "--target", "opencl"
HELLO = "kernel main() { parallel for i in 0..2 { print(i) } }"


@pytest.fixture(autouse=True)
def _private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("MOTE_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.mark.skipif(not shutil.which("spirv-val"), reason="needs spirv-tools")
@pytest.mark.parametrize("source", check.EXAMPLES + check.PROGRAMS, ids=stems)
def test_spirv_is_valid(once, source):
    plans = ["tiles,256,usual"] + ["warps,128,small"] * (source in check.PROGRAMS)
    for plan in plans:
        with (once.folder / "kernels.spv").open("wb") as file:
            once("emit", source, "--stage", "spirv", "--gpu-plan", plan, stdout=file)
        subprocess.run(["spirv-val", "--target-env", "spv1.3", file.name], check=True)


@pytest.mark.opencl
@pytest.mark.parametrize("program", check.PROGRAMS, ids=stems)
def test_program_prints_and_fails_as_on_the_cpu(program):
    check.check_program(BINARY, "opencl", program)


@pytest.mark.opencl
@pytest.mark.parametrize("example", check.EXAMPLES, ids=stems)
def test_example_gives_the_cpus_fields(example):
    check.check_example(BINARY, "opencl", example)


@pytest.mark.opencl
def test_two_ranks(once):
    program = ROOT / "tests/gpu/programs/drift.mote"
    assert on_ranks(once, 2)("run", program, *OPENCL).stdout == once("run", program).stdout


@pytest.mark.opencl
def test_a_loop_may_use_more_values_than_an_argument_holds(once):
    source = """
        var table: f64[300] = 0
        kernel main() {
          for nth in 0..2 {
            table[299 * nth] = 5
            parallel for i in 0..300 { if table[i] > 0 { print(nth, i) } }
          }
        }
    """
    assert once.prints(source, *OPENCL) == ["0 0", "1 0", "1 299"]


@pytest.mark.opencl
def test_a_device_is_picked_by_number_or_name(once):
    for wanted in "0", opencl_devices()[0][1:8].upper():
        assert once.prints(HELLO, *OPENCL, "--device", wanted) == ["0", "1"]
    once.env["MOTE_DEVICE"] = "99"
    assert "there is no OpenCL device `99`" in once.fails(HELLO, *OPENCL)
    assert "there is no OpenCL device `nonesuch`" in once.fails(HELLO, *OPENCL, "--device", "nonesuch")


def test_without_a_driver_nothing_runs(once):
    once.env |= {"OCL_ICD_VENDORS": str(once.folder), "OCL_ICD_FILENAMES": ""}
    assert re.search("there is no OpenCL (device|library)", once.fails(HELLO, *OPENCL))
    assert re.search("--target opencl\n  none: ", once("devices").stdout)


# A processor that has all that Mote needs, and then a GPU that lacks some of it.
TWO_DEVICES = r"""
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <string.h>
cl_int clGetPlatformIDs(cl_uint size, cl_platform_id *ids, cl_uint *n) { if (n) *n = 1; return 0; }
cl_int clGetDeviceIDs(cl_platform_id p, cl_device_type t, cl_uint size, cl_device_id *ids, cl_uint *count) {
  if (count) *count = 2;
  if (ids) ids[0] = (cl_device_id)1, ids[1] = (cl_device_id)2;
  return 0;
}
cl_int clGetDeviceInfo(cl_device_id id, cl_device_info what, size_t size, void *answer, size_t *needed) {
  const int gpu = id == (cl_device_id)2;
  const char *text = what == CL_DEVICE_NAME ? (gpu ? "Frugal GPU" : "Ample CPU")
      : what == CL_DEVICE_IL_VERSION ? "SPIR-V_1.2 SPIR-V_1.3"
      : what != CL_DEVICE_EXTENSIONS ? 0
      : gpu ? "cl_khr_int64_base_atomics cl_khr_int64_extended_atomics cl_khr_subgroup_shuffle_relative"
      : "cl_khr_fp64 cl_khr_int64_base_atomics cl_khr_int64_extended_atomics cl_khr_subgroup_shuffle";
  const cl_ulong number = what == CL_DEVICE_TYPE ? (gpu ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU)
      : what == CL_DEVICE_ADDRESS_BITS ? 64 : what == CL_DEVICE_SVM_CAPABILITIES ? 1 : 32768;
  if (needed) *needed = strlen(text) + 1;
  if (answer) memcpy(answer, text ? (const void *)text : &number, size);
  return 0;
}
"""


def test_a_device_that_lacks_a_feature_is_refused_and_not_replaced(once):
    names = re.findall(r"X\((\w+)\)", (ROOT / "runtime/gpu/opencl/Library.h").read_text())
    rest = "".join(
        f"int cl{name}(void) {{ return -1; }}\n" for name in names if f"cl{name}(" not in TWO_DEVICES
    )
    sources = once.write(TWO_DEVICES, "devices.c"), once.write(rest, "rest.c")
    subprocess.run(["cc", "-shared", "-fPIC", *sources, "-o", "libOpenCL.so.1"], cwd=once.folder, check=True)
    once.env |= {"LD_LIBRARY_PATH": str(once.folder), "OCL_ICD_VENDORS": str(once.folder)}
    lacks = "lacks cl_khr_fp64, cl_khr_subgroup_shuffle"
    assert re.search(f"0  Frugal GPU: .* {lacks}\n  1  Ample CPU: .*block\n", once("devices").stdout)
    assert f"Frugal GPU {lacks}" in once.fails(HELLO, *OPENCL)
