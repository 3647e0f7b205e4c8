"""The CUDA back end without a GPU: ptxas accepts its code, and the emulator gives the CPU's results."""

import ctypes.util
import re
import shutil
import subprocess
import sys

import check
import pytest

from harness import BINARY, MPM3D, MPM88, ROOT, Mote

EMULATED = "cuda-emulated"
needs_ptxas = pytest.mark.skipif(not shutil.which("ptxas"), reason="needs the CUDA toolkit")


@pytest.fixture
def mote(tmp_path):
    return Mote(tmp_path, tmp_path / "cache", [])


@pytest.fixture(autouse=True)
def _private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("MOTE_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "cache"))


def stems(path):
    return path.stem


@pytest.mark.parametrize("flags", [[], ["--disable", "all"]], ids=["optimized", "plain"])
@pytest.mark.parametrize("program", check.PROGRAMS, ids=stems)
def test_program_prints_and_fails_as_on_the_cpu(program, flags):
    check.check_program(BINARY, EMULATED, program, *flags)


@pytest.mark.parametrize("example", check.EXAMPLES, ids=stems)
def test_example_gives_the_cpus_fields(example):
    check.check_example(BINARY, EMULATED, example)


def test_comparison_notices_a_difference():
    assert check.agree("1 [2.0, 3.0]", "1 [2.0000001, 3.0]")
    assert not check.agree("1 [2.0, 3.0]", "1 [2.001, 3.0]")
    assert not check.agree("1000000 2.0", "1000001 2.0")
    with pytest.raises(check.Mismatch):
        check.check_program(
            BINARY, EMULATED, check.ROOT / "tests/gpu/programs/population.mote", "--seed", "1"
        )


@needs_ptxas
@pytest.mark.parametrize("arch", ["sm_75", "sm_90"])
@pytest.mark.parametrize("source", check.EXAMPLES + check.PROGRAMS, ids=stems)
def test_ptxas_accepts(mote, source, arch):
    ptx = mote("emit", source, "--stage", "ptx", "--gpu-arch", arch).stdout
    assert f".target {arch}" in ptx
    assert ".extern .func" not in ptx
    (mote.folder / "kernels.ptx").write_text(ptx)
    subprocess.run(["ptxas", f"-arch={arch}", "kernels.ptx"], cwd=mote.folder, check=True)


@needs_ptxas
@pytest.mark.parametrize("arch", ["sm_75", "sm_90"])
@pytest.mark.parametrize("example", [MPM88, MPM3D], ids=stems)
def test_fluid_mpm_has_tiles_and_no_spills(mote, example, arch):
    text = mote("explain", example, "--target", "cuda", "--gpu-arch", arch).stdout
    spills = re.findall(rf"\d+ registers and (\d+) bytes spilled on {arch}", text)
    assert spills == ["0"] * text.count(": in ")
    assert re.search(r"tile of [\dx]+ nodes for g\.v g\.m, added to", text)
    assert re.search(r"with [1-9]\d+ bytes of shared memory", text)


def loops_in(ptx):
    return "".join(kernel for kernel in ptx.split(".entry ") if kernel.startswith("mote_loop"))


def test_without_bls_scatters_are_global_atomics(mote):
    tiled, plain = (
        loops_in(mote("emit", MPM88, "--stage", "ptx", *words).stdout) for words in ([], ["--disable", "bls"])
    )
    for instruction in (r"atom\S*\.shared\S*\.add\.f32", r"bar\.sync"):
        assert re.search(instruction, tiled)
        assert not re.search(instruction, plain)
    # Term by term, a sum in f32 would lose accuracy.
    assert re.search(r"atom\S*\.global\S*\.add\.f64", plain)


@pytest.mark.parametrize("command", ["run", "bench"])
def test_without_a_device_cuda_says_so(mote, command):
    mote.env["CUDA_VISIBLE_DEVICES"] = ""
    done = mote(command, ROOT / "tests/gpu/programs/totals.mote", "--target", "cuda", status=1)
    assert ("CUDA" if ctypes.util.find_library("cuda") else "there is no CUDA driver") in done.stderr
    assert not done.stdout


@needs_ptxas
def test_an_old_driver_is_refused_before_anything_runs(mote):
    driver = mote.write("int cuDriverGetVersion(int *version) { *version = 11040; return 0; }", "driver.c")
    subprocess.run(["cc", "-shared", "-fPIC", driver, "-o", "libcuda.so.1"], cwd=mote.folder, check=True)
    mote.env["LD_LIBRARY_PATH"] = str(mote.folder)
    done = mote("run", mote.write('kernel main() { print("ran") }'), "--target", "cuda", status=1)
    assert re.search(r"driver supports CUDA 11\.4, but this mote was built with CUDA 1\d\.\d", done.stderr)
    assert not done.stdout


def test_each_target_has_its_own_cache_entry(mote):
    source = 'kernel main() { parallel for i in 0..2 { print(f"{i}") } }'
    for target in ("cpu", EMULATED, "cpu"):
        assert mote.prints(source, "--target", target) == ["0", "1"]
    assert len(list((mote.folder / "cache").glob("llvmcache-*"))) == 2


def test_too_many_values_for_a_kernel_are_refused(mote):
    source = """
        var table: real[600] = 0
        kernel main() {
          table[3] = 1
          parallel for i in 0..600 { print(f"{table[i]}") }
        }
    """
    assert re.search(
        r"program\.mote:4:\d+: error: .*too many values", mote.fails(source, "--target", EMULATED)
    )


def test_arch_needs_a_gpu_target(mote):
    assert "--target cuda" in mote("run", MPM88, "--gpu-arch", "sm_90", status=2).stderr


def test_a_failure_ends_a_serial_loop_whose_own_loops_cannot_fail(mote):
    source = """
        particles a(count = 3) { n: int }
        kernel main() {
          for p in a { assert(p.id != 1, "the second") }
          while true { for p in a { p.n += 1 } }
        }
    """
    assert "the second" in mote.fails(source, "--target", EMULATED)


def test_the_check_goes_on_where_its_time_ran_out(tmp_path):
    def piece(*words):
        command = [sys.executable, check.__file__, "--mote", BINARY, "--target", EMULATED, *words, "error"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        return done.returncode, [line.split()[0] for line in done.stdout.splitlines()]

    assert piece("--minutes", "0") == (1, ["FAIL", "5"])
    assert piece() == (1, ["pass"] * 5)
    assert piece("--again") == (0, ["pass"])
