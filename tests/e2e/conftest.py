import os
from fnmatch import fnmatch

import pytest

pytest.register_assert_rewrite("harness")

from harness import Mote, opencl_devices  # noqa: E402

CONFIGURATIONS = {
    "optimized": [],
    "plain": ["--disable", "all"],
    "gpu": ["--target", os.environ.get("MOTE_GPU_TARGET", "cuda-emulated")],
    "opencl": ["--target", "opencl"],
}

NOT_ON_GPUS = [
    # Only the CPU promises the same bits, has SIMD lanes and layouts, and takes its memory from the host.
    "*same_bits*",
    "*test_every_simd_width*",
    "*test_options_keep_the_meaning*--lanes*",
    "*test_transfers_are_exact*--lanes [81]*",
    "*test_options_keep_the_meaning*vectorize*",
    "*test_memory_is_flat*",
    "*test_running_out_of_memory*",
    "*test_emitting_past_the_memory*",
    # A GPU adds each bin's tile to the grid in f32, and here each particle has a bin of its own.
    "*test_many_f32_terms_in_one_cell*-300*",
    # These run no loop, or would only repeat what the other configurations show.
    "test_cache.py*",
    "*test_emit?opencl-llvm*",
    "*test_help_has_an_example*",
    "*test_wrong_command_line*",
    "*test_unreadable_source*",
    "*test_damaged_source*",
    # An OpenCL driver writes files of its own.
    "*test_full_disk_is_a_clear_error?opencl*",
    # These look at how the CPU runs a loop.
    "*test_ablation_times_each_pass*",
    "*test_perf_is_told*",
    "*test_a_loop_is_reported_at_its_line_with_the_bytes*",
    "*test_a_solver_written_another_way*",
    "*test_the_suggested_commands*",
]

# test_gpu.py runs smaller cases.
TOO_LONG_TO_EMULATE = [
    "*test_loop_count_above_31_bits*",
    "*test_agrees_with_reference_through_impact*",
    "*test_unstable_step*",
    "*test_the_block_falls_freely*",
    "*test_a_loop_whose_patches_are_summed_in_waves*",
]


def pytest_configure(config):
    config.addinivalue_line("markers", "opencl: needs an OpenCL device, and is skipped without one")


def pytest_runtest_setup(item):
    if item.get_closest_marker("opencl") and not opencl_devices():
        pytest.skip("no OpenCL device takes SPIR-V")


@pytest.fixture(
    params=[
        pytest.param(flags, id=name, marks=[pytest.mark.opencl] * (name == "opencl"))
        for name, flags in CONFIGURATIONS.items()
    ]
)
def mote(request, tmp_path, tmp_path_factory):
    """Every test runs with all optimizations, with none, and as GPU code in the emulator and on OpenCL."""
    name = f"{request.path.name}::{request.node.name}"
    left_out = NOT_ON_GPUS + TOO_LONG_TO_EMULATE * ("cuda-emulated" in request.param)
    if "--target" in request.param and any(fnmatch(name, pattern) for pattern in left_out):
        pytest.skip("not run as GPU code")
    return Mote(tmp_path, tmp_path_factory.getbasetemp() / "cache", request.param)


@pytest.fixture
def once(tmp_path, tmp_path_factory):
    """For what does not depend on how the program is compiled."""
    return Mote(tmp_path, tmp_path_factory.getbasetemp() / "cache", [])
