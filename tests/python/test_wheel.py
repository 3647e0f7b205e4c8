"""What is installed, and that it stands alone."""

import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import mote

COMMAND = Path(sys.prefix) / "bin/mote"
MPM88 = mote.examples()["mpm88"]
SYSTEM_LIBRARY = re.compile(r"(ld-linux.*|lib(c|m|mvec|dl|rt|pthread|gcc_s|stdc\+\+|z))\.so.*")


def test_it_is_small_and_installed_outside_the_checkout():
    (wheel,) = Path(sys.prefix).glob("mote_lang-*-cp311-abi3-manylinux*.whl")
    assert wheel.stat().st_size < 100e6
    assert Path(mote.__file__).is_relative_to(sys.prefix)
    assert not Path(sys.prefix).is_relative_to(Path(__file__).parents[2])


def test_it_loads_only_its_own_libraries_and_those_of_every_linux(script):
    loaded = script(f"""
        import sys
        def libraries():
            return {{line.split()[-1] for line in open("/proc/self/maps") if ".so" in line}}
        before = libraries()
        import _mote
        sys.argv = ["mote", "run", "{MPM88}", "--frames", "1", "-D", "steps=1"]
        assert _mote.main() == 0
        print(*libraries() - before)
    """).stdout.split()
    assert any("libzip" in path for path in loaded)
    outside = [Path(path) for path in loaded if not path.startswith(sys.prefix)]
    assert [path for path in outside if not SYSTEM_LIBRARY.fullmatch(path.name)] == []


def test_mpm88_gives_the_same_bits_from_python_and_the_command_line(run):
    run(COMMAND, "run", MPM88, "--frames", "2", "--format", "npz", "--out", "out")
    assert Path("out/preview.gif").exists()

    sim = mote.load("mpm88")
    sim.init()
    start = sim.fluid.x.numpy()
    sim.frame()
    sim.frame()
    time = 0.02
    assert sim.time == pytest.approx(time)
    fall = (start - sim.fluid.x.numpy()).mean(axis=0)
    np.testing.assert_allclose(fall, [0, time + 9.8 * time**2 / 2], atol=1e-4)
    np.testing.assert_array_equal(np.load(max(Path("out").rglob("fluid_*.npz")))["x"], sim.fluid.x)

    sim.picture("a.png")
    assert len(Image.open("a.png").convert("RGB").getcolors(1 << 24)) > 1
    with pytest.raises(ValueError, match=r"must end in \.png"):
        sim.picture("a.jpg")


def test_it_loads_after_another_library_has_used_the_cxx_runtime(script):
    assert script("import matplotlib.pyplot, mote; print(mote.compile('var n = 3').n)").stdout == "3\n"


def test_it_caches_compiled_code(monkeypatch):
    monkeypatch.setenv("MOTE_CACHE_DIR", "cache")
    mote.compile("var n = 3")
    assert len(list(Path("cache").glob("llvmcache-*"))) == 1


def test_an_example_finds_the_standard_modules():
    sim = mote.load("sph_dam_break", threads=1)
    sim.init()
    assert len(sim.wcsph.fluid) > 0


def test_the_command_passes_on_its_status(run):
    assert run(COMMAND, "--version").stdout == f"mote {mote.__version__}\n"
    assert "absent.mote" in run(COMMAND, "check", "absent.mote", status=1).stderr
    assert "mote --help" in run(sys.executable, "-m", "mote", "--absent", status=2).stderr


@pytest.mark.parametrize("cause", [signal.SIGINT, signal.SIGPIPE])
def test_the_command_dies_of_signals_as_a_native_one_does(cause):
    Path("talk.mote").write_text('kernel main() { while true { print("more") } }')
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([COMMAND, "run", "talk.mote"], **pipes) as process:
        try:
            assert process.stdout.readline() == b"more\n"
            process.send_signal(cause) if cause == signal.SIGINT else process.stdout.close()
            assert process.wait(60) == -cause
        finally:
            process.kill()
        assert process.stderr.read() == b""


def test_the_command_builds_a_library(run):
    Path("sum.mote").write_text("kernel add(a: int, b: int) -> int { return a + b }")
    Path("host.c").write_text("""
        #include "sum.h"
        int main(void) {
          sum_program *program;
          int32_t total = 0;
          return sum_create(0, &program) || sum_add(program, 40, 2, &total) ? 1 : total;
        }
    """)
    run(COMMAND, "build", "sum.mote", "-o", "lib")
    run("clang-22", "host.c", "-Ilib", "-Llib", "-lsum", "-Wl,-rpath,$ORIGIN/lib", "-o", "host")
    run("./host", status=42)
    assert not re.search("LLVM|MLIR|llvm-", run("ldd", "host").stdout)


def test_the_parameter_study_plots(run):
    printed = run(sys.executable, MPM88.with_name("parameter_study.py"), "--frames", "20").stdout
    peaks = [float(peak) for peak in re.findall(r"peak compression ([\d.]+)%", printed)]
    assert len(peaks) == 4
    assert peaks == sorted(set(peaks), reverse=True)
    assert Image.open("parameter_study.png").size == (1000, 600)


def test_scipy_finds_the_material_behind_a_recording(run):
    printed = run(sys.executable, MPM88.with_name("fit_material.py")).stdout
    found = re.search(r"found +stiffness (\S+), damping (\S+)", printed).groups()
    np.testing.assert_allclose(list(map(float, found)), [900, 1.5], rtol=1e-5)


def test_a_type_checker_sees_the_installed_types(run):
    code = "import mote\nsim = mote.load('mpm88', threads=2)\nsim.init()\nmote.load('mpm88', target='gpu')"
    report = run(sys.executable, "-m", "mypy", "--strict", "-c", code, status=1).stdout
    assert re.findall(r"<string>:(\d+): error", report) == ["4"]
