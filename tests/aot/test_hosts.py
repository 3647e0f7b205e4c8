"""What a host can do with a library."""

import ctypes.util
import re
from pathlib import Path

import pytest
from hosts import C99, COUNTER, INPUTS, STRICT, creating_host, link_host, run, write_host

from harness import BINARY, Mote, opencl_devices

RUNTIME = BINARY.parents[1] / "lib/libmote_runtime.so"
PARTS = re.findall(r"^static void (\w+)\(void\)", (INPUTS / "Everything.c").read_text(), re.MULTILINE)


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    mote = Mote(tmp_path_factory.mktemp("everything"), tmp_path_factory.getbasetemp() / "cache", [])
    mote("build", INPUTS / "everything.mote", "-o", "lib")
    return link_host(mote, INPUTS / "Everything.c", "everything")


def exports(library):
    return {
        line.split()[-1].split("@")[0] for line in run("nm", "-D", "--defined-only", library).splitlines()
    }


@pytest.mark.parametrize("part", PARTS)
def test_a_c_host_uses(everything, part, tmp_path):
    assert run(everything, part, cwd=tmp_path) == "passed\n"


def test_a_library_exports_just_what_its_header_declares(everything):
    folder = everything.parent / "lib"
    declared = re.findall(
        r"^(?!static)\w.*?(\w+)\(.*\);$", (folder / "everything.h").read_text(), re.MULTILINE
    )
    assert exports(folder / "libeverything.so") == set(declared)


def test_the_runtime_exports_just_its_api_and_needs_no_llvm():
    header = (INPUTS.parents[2] / "runtime/capi/Runtime.h").read_text()
    assert exports(RUNTIME) - {"MOTE"} == set(re.findall(r"\b(mote[A-Z]\w+)\(", header))
    assert not re.search("libLLVM|libMLIR", run("ldd", RUNTIME))


def test_two_programs_live_in_one_host(mote):
    source = mote.write("""
        param n = 1
        grid g(shape = n) { m: int }
        kernel size() -> int { var s = 0; for c in g { s += 1 + c.m }; return s }
    """)
    mote("build", source, "-o", "lib", "--name", "small", "-D", "n=3")
    mote("build", source, "-o", "lib", "--name", "large", "-D", "n=50")
    body = """
        small_program *a; large_program *b; int32_t m, n;
        if (small_create(NULL, &a) || large_create(NULL, &b)) return 1;
        if (small_size(a, &m) || large_size(b, &n)) return 1;
        printf("%d %d", m, n);
    """
    assert run(write_host(mote, body, "small", "large")) == "3 50"


def test_a_cpp_host_may_use_its_own_openmp_and_throw_from_print(mote):
    source = mote.write("""
        kernel count() -> i64 { var s = i64(0); parallel for i in 0..3_000_000 { s += i }; return s }
        kernel talk() { print("hello") }
    """)
    mote("build", source, "-o", "lib")
    body = """
        int threads = 0;
        #pragma omp parallel num_threads(3) reduction(+ : threads)
        threads += omp_get_num_threads();
        MoteOptions options = {2, 0, [](void *, const char *) { throw 1; }, nullptr};
        program_program *p; int64_t sum;
        if (program_create(&options, &p) || program_count(p, &sum)) return 1;
        if (program_talk(p) != MOTE_SYSTEM_ERROR) return 2;
        printf("%d %ld %s", threads, sum, program_last_error());
    """
    host = write_host(mote, body, "program", compiler=["g++", "-fopenmp", "-include", "omp.h", *STRICT])
    assert run(host) == f"9 {sum(range(3_000_000))} the print callback threw an exception"


def test_the_hosts_float_settings_do_not_reach_a_kernel(mote):
    source = mote.write("""
        kernel count(tiny: f32, zero: f32) -> int {
          var n = 0
          parallel for i in 0..3_000_000 { n += int(tiny * tiny > 0 and tiny / zero == inf) }
          return n
        }
    """)
    mote("build", source, "-o", "lib")
    body = """
        program_program *p; int32_t n;
        unsigned flushesAndTraps = _MM_FLUSH_ZERO_ON | (_MM_MASK_MASK & ~_MM_MASK_DIV_ZERO);
        _mm_setcsr(flushesAndTraps);
        if (program_create(&(MoteOptions){.threads = 2}, &p) || program_count(p, 1e-20f, 0, &n)) return 1;
        printf("%d %d", n, _mm_getcsr() == flushesAndTraps);
    """
    assert run(write_host(mote, body, "program", compiler=[*C99, "-include", "xmmintrin.h"])) == "3000000 1"


def test_awkward_names_make_a_sound_header(mote):
    for module in ("a.mote", 'größe "1"*?.mote', "1.mote"):
        mote.write("var class = 5\nkernel b() -> int { return 1 }", module)
    source = mote.write(
        """
        import "a.mote"
        import 'größe "1"*?.mote'
        import "1.mote"
        particles struct(count = 1) { new: int; new_: int; _1: int; count: int; errno: bool }
        particles empty {}
        kernel a_b() -> int { return 2 }
        kernel create(class: int, program: int, unix: int, unix_: int, NULL: int) -> int {
          return class + program + unix + unix_ + NULL
        }
        kernel struct_count() -> int { return 3 }
        """,
        "2d * wäves??.mote",
    )
    mote("build", source, "-o", "lib")
    body = """
        #define F(name) mote_2d_w_ves_##name
        F(program) *p; int32_t r[6]; size_t count;
        if (F(create)(NULL, &p) || F(a_b)(p, r) || F(a_b_)(p, r + 1) || F(gr_e_1_b)(p, r + 2) ||
            F(create_)(p, 1, 2, 3, 4, 5, r + 3) || F(struct_count)(p, r + 4) || F(struct_count_)(p, &count) ||
            F(read_1_class)(p, r + 5)) return 1;
        printf("%d %d %d %d %d %d %d", r[0], r[1], r[2], r[3], r[4], (int)count, r[5]);
    """
    for compiler in (C99, ["g++", "-std=gnu++20", "-include", "cerrno", *STRICT]):
        assert run(write_host(mote, "\n" + body, "mote_2d_w_ves", compiler=compiler)) == "2 1 1 15 3 1 5"


def test_a_library_for_another_abi_is_refused(mote):
    mote("build", mote.write(COUNTER), "-o", "lib")
    host = creating_host(mote)
    assert run(host) == "ok "
    runtime = ctypes.CDLL(RUNTIME)
    runtime.moteAbi.restype = ctypes.c_char_p
    abi, library = runtime.moteAbi(), mote.folder / "lib/libprogram.so"
    library.write_bytes(library.read_bytes().replace(abi, b"9" + abi[1:]))
    assert re.match(rf"incompatible libprogram.so was built .* ABI 9.* has ABI {abi.decode()};", run(host))


def test_a_stale_host_is_refused_only_if_the_types_changed(mote):
    source = mote.write("param n = 1\nparticles dust(count = n) { x: real }")
    mote("build", source, "-o", "lib")
    host = creating_host(mote)
    mote("build", source, "-o", "lib", "-D", "n=2")
    assert run(host) == "ok "
    mote("build", source, "-o", "lib", "--real", "f64")
    assert run(host).startswith("incompatible libprogram.so does not match the program.h")


def test_a_processor_that_lacks_instructions_is_refused(mote):
    # No processor has both XOP and AVX-512.
    has_xop = "xop" in Path("/proc/cpuinfo").read_text().split()
    cpu, missing = ("x86-64-v4", "avx512f") if has_xop else ("bdver2", "xop")
    mote("build", mote.write(COUNTER), "-o", "lib", "--cpu", cpu)
    assert re.match(rf"incompatible .* built for {cpu}, but .* lacks .*{missing}", run(creating_host(mote)))


def test_cpu_chooses_the_instructions(mote):
    source = mote.write("""
        kernel area() -> f32 {
          var s = 0.0
          parallel for i in 0..1000 { s += sin(f32(i) * pi / 1000) * pi / 1000 }
          return s
        }
    """)
    registers = {}
    for cpu in ("x86-64-v4", "x86-64-v3", "x86-64"):
        mote("build", source, "-o", "lib", "--cpu", cpu)
        registers[cpu] = max(re.findall("[xyz]mm", run("objdump", "-d", mote.folder / "lib/libprogram.so")))
    assert registers == {"x86-64": "xmm", "x86-64-v3": "ymm", "x86-64-v4": "zmm"}
    body = """
        program_program *p; float area;
        if (program_create(NULL, &p) || program_area(p, &area)) return 1;
        printf("%.4f", area);
    """
    assert run(write_host(mote, body, "program")) == "2.0000"


def test_a_cuda_library_builds_and_says_that_it_has_no_gpu(mote, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    source = mote.write("grid g(shape = 9) { m: real }\nkernel init() { for c in g { c.m = 1 } }")
    mote("build", source, "-o", "lib", "--target", "cuda", "--gpu-arch", "sm_80")
    assert b".target sm_80" in (mote.folder / "lib/libprogram.so").read_bytes()
    cause = "CUDA" if ctypes.util.find_library("cuda") else "there is no CUDA driver"
    assert re.match(f"failed .*{cause}", run(creating_host(mote)))


def test_a_host_reads_a_table_and_a_resized_grid_until_the_program_stops(mote):
    source = """
        grid g(shape = 1) { m: real }
        kernel frame() {
          resize(g, 3 * len(g))
          record("sizes", half = len(g) / 2)
          if len(g) > 5 { stop() }
        }
    """
    mote("build", mote.write(source), "-o", "lib")
    body = """
        program_program *p;
        bool stopped = false;
        size_t rows, cells;
        float half[2];
        if (program_create(NULL, &p)) return 1;
        while (!stopped) if (program_frame(p) || program_stopped(p, &stopped)) return 2;
        if (program_table_sizes_count(p, &rows) || program_g_count(p, &cells)) return 3;
        if (program_table_sizes_read_half(p, half, 2) || !program_table_sizes_read_half(p, half, 1)) return 4;
        printf("%d %d %g %g", (int)rows, (int)cells, half[0], half[1]);
    """
    assert run(write_host(mote, body, "program")) == "2 9 1.5 4.5"


@pytest.mark.skipif(not opencl_devices(), reason="no OpenCL device takes SPIR-V")
def test_an_opencl_library_needs_only_what_any_device_has(mote):
    """It swaps in place of float atomics, and divides in f64."""
    source = """
        particles a(count = 999) { x: real }
        grid g(shape = 9) { m: real; wide: f64; top: real }
        kernel main() {
          for p in a { p.x = sqrt(real((3 * (p.id % 3)) ** 2)) / (3 + p.x) }
          for p in a { for o in 0..2 { g[ifloor(p.x) + o].m += 0.5 } }
          for p in a { g[p.id % 2].wide += 1; g[0].top max= p.x }
          print(g[1].m, g[3].m, g[0].wide, g[0].top)
        }
    """
    mote("build", mote.write(source), "-o", "lib", "--target", "opencl")
    body = (
        "program_program *p; if (program_create(NULL, &p) || program_main(p)) return 1; program_destroy(p);"
    )
    assert run(write_host(mote, body, "program")).split() == ["333.0", "166.5", "500.0", "2.0"]
