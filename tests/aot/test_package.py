"""The installed tree, after it has been moved to a path with a space."""

import shutil

import numpy as np
import pytest
from hosts import C99, run

from harness import BINARY, MPM88, defines


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", BINARY.parents[1], "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


def configure(prefix, source, build, generator="Ninja"):
    compilers = ["-DCMAKE_C_COMPILER=gcc", "-DCMAKE_CXX_COMPILER=g++"]
    run("cmake", "-S", source, "-B", build, "-G", generator, f"-DCMAKE_PREFIX_PATH={prefix}", *compilers)


def test_the_tools_run(prefix):
    assert run(prefix / "bin/mote", "check", prefix / "share/mote/dsl-examples/mpm88.mote") == ""
    assert "--mote-optimize" in run(prefix / "bin/mote-opt", "--help")


def test_the_cpp_example_gives_the_same_bits_as_mote_run(prefix, mote):
    build = mote.folder / "build"
    configure(prefix, prefix / "share/mote/examples/stir", build)
    run("cmake", "--build", build)
    assert f"{prefix}/lib/libmote_runtime.so" in run("ldd", build / "stir")

    def positions(strength):
        return np.loadtxt(run(build / "stir", 3, strength).splitlines(), dtype=np.float32)

    mote("run", MPM88, *defines(n_particles=2000, n_grid=64), "--frames", 3, "--threads", 1, "--out", "out")
    expected = mote.frames("out/fluid.pvd")[-1]["x"][:, :2]
    assert positions(0).tobytes() == expected.tobytes()

    # A rotation about the middle moves the block, which lies below and left of it, down and to the right.
    right, up = (positions(1) - expected).mean(axis=0)
    assert right > 0 > up


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_a_program_is_rebuilt_when_an_import_changes(prefix, mote, generator):
    mote.folder /= "my project"
    (mote.folder / "some modules").mkdir(parents=True)
    module = mote.write("const k = 100", "some modules/base.mote")
    mote.write(f"""
        import "{module}"
        param v = [0, 0]
        kernel answer() -> real {{ return base.k + v[0] * v[1] }}
    """)
    project = """
        cmake_minimum_required(VERSION 3.21)
        project(Host C)
        find_package(Mote 0.1 REQUIRED)
        mote_add_program(sum program.mote TARGET cpu DEFINITIONS "v=[2, 3]" OPTIONS --real f64)
        add_executable(host host.c)
        target_link_libraries(host PRIVATE sum)
    """
    mote.write(project, "CMakeLists.txt")
    host = """
        #include "sum.h"
        #include <stdio.h>
        int main(void) {
          sum_program *p; double answer;
          if (sum_create(NULL, &p) || sum_answer(p, &answer)) return 1;
          printf("%g", answer);
        }
    """
    mote.write(host, "host.c")
    build = mote.folder / "the build"
    configure(prefix, mote.folder, build, generator)

    def compiles():
        return "Building Mote program" in run("cmake", "--build", build)

    assert compiles()
    assert run(build / "host") == "106"
    assert not compiles()
    mote.write("const k = 200", module)
    assert compiles()
    assert run(build / "host") == "206"


def test_the_runtime_header_is_c(prefix, mote):
    source = """
        #include <mote/Runtime.h>
        int main(void) { return moteCreate(0, 0, 0, 0) != MOTE_INVALID_ARGUMENT; }
    """
    flags = [f"-I{prefix}/include", f"-L{prefix}/lib", "-lmote_runtime", f"-Wl,-rpath,{prefix}/lib"]
    run(*C99, mote.write(source, "host.c"), *flags, "-o", "host", cwd=mote.folder)
    run(mote.folder / "host")


def test_a_missing_runtime_is_named(mote):
    (mote.folder / "bin").mkdir()
    mote.binary = shutil.copy(BINARY, mote.folder / "bin")
    message = mote("build", MPM88, "-o", "out", status=1).stderr
    assert f"{mote.folder}/lib/libmote_runtime.so.1 is missing" in message
