"""Cached code is used only when it is the right code, and a bad cache does no harm."""

import ctypes
import json
import os
import shutil

import pytest

from harness import BINARY, TIMEOUT_SECONDS

PROGRAM = """
    param n = 1
    fn helper(a) { return 10 * a }
    kernel frame() { print(f"{helper(n)} {real(1) / 3:.9f}") }
"""


@pytest.fixture(autouse=True)
def cache(mote):
    folder = mote.folder / "cache"
    mote.env["MOTE_CACHE_DIR"] = str(folder)
    return folder


def bench(mote, *words, source=PROGRAM, **options):
    """What the program prints, and whether its code came from the cache."""
    printed = mote(
        "bench", mote.write(source), "--frames", 1, "--json", "report.json", *words, **options
    ).stdout
    return printed.splitlines()[0], json.loads((mote.folder / "report.json").read_text())["cached"]


def test_second_run_is_cached(mote):
    assert bench(mote) == ("10 0.333333343", False)
    assert bench(mote, "--threads", 3, "--seed", 5) == ("10 0.333333343", True)


def test_no_cache_neither_writes_nor_reads(mote, cache):
    bench(mote, "--no-cache")
    assert not cache.exists()
    bench(mote)
    assert not bench(mote, "--no-cache")[1]


def test_changed_program_runs_new_code(mote):
    bench(mote)
    assert bench(mote, source=PROGRAM.replace("10 *", "20 *")) == ("20 0.333333343", False)
    assert bench(mote, "-D", "n=3") == ("30 0.333333343", False)
    assert bench(mote, "--real", "f64") == ("10 0.333333333", False)


def test_changed_import_runs_new_code(mote):
    source = 'import "outer.mote"\nkernel frame() { print(outer.helper()) }'
    mote.write('import "inner.mote"\nfn helper() { return inner.helper() + 1 }', "outer.mote")
    for value, cached in [(10, False), (10, True), (20, False)]:
        mote.write(f"fn helper() {{ return {value} }}", "inner.mote")
        assert bench(mote, source=source) == (str(value + 1), cached)


def test_each_flag_has_its_own_code(mote):
    flags = ["--lanes 4", "--lanes 8", "--lanes 8 --strict-math"]
    if mote.optimized:
        flags += [f"--disable {name}" for name in ("vectorize", "bls", "factor", "fuse", "fold")]
    assert not any(bench(mote, *words.split())[1] for words in flags)


def test_moved_line_is_reported_at_its_new_place(mote):
    source = 'var n = 0\nkernel main() { assert(n > 0, "no") }'
    assert "program.mote:2:" in mote.fails(source)
    assert "program.mote:3:" in mote.fails("# a comment\n" + source)


def test_changed_compiler_compiles_again(mote):
    bench(mote)
    mote.binary = shutil.copy(BINARY, mote.folder)
    assert bench(mote)[1]
    binary = bytearray(BINARY.read_bytes())
    build_id_note = b"\3\0\0\0GNU\0"
    binary[binary.index(build_id_note) + len(build_id_note)] ^= 1
    (mote.folder / "mote").write_bytes(binary)
    assert not bench(mote)[1]


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda old: old[:-1], lambda old: old[:200] + bytes([old[200] ^ 1]) + old[201:]],
    ids=["empty", "truncated", "flipped"],
)
def test_damaged_entry_is_replaced(mote, cache, damage):
    bench(mote)
    (entry,) = cache.glob("llvmcache-*")
    entry.write_bytes(damage(entry.read_bytes()))
    assert bench(mote) == ("10 0.333333343", False)
    assert bench(mote)[1]


def obey_permissions():
    """Takes from root, in the program about to start, its right to write anywhere."""
    drop_capability, override_permissions = 24, 1  # PR_CAPBSET_DROP, CAP_DAC_OVERRIDE
    if os.geteuid() == 0:
        assert ctypes.CDLL(None).prctl(drop_capability, override_permissions, 0, 0, 0) == 0


def test_read_only_cache_is_read_and_left_alone(mote, cache):
    bench(mote)
    before = set(cache.iterdir())
    cache.chmod(0o555)
    assert bench(mote, preexec_fn=obey_permissions) == ("10 0.333333343", True)
    assert bench(mote, "-D", "n=2", preexec_fn=obey_permissions) == ("20 0.333333343", False)
    assert set(cache.iterdir()) == before


def test_file_in_the_place_of_the_cache(mote, cache):
    cache.write_text("mine")
    assert bench(mote) == bench(mote) == ("10 0.333333343", False)
    assert cache.read_text() == "mine"


def test_runs_may_share_the_cache(mote, cache):
    source = mote.write(PROGRAM)
    for process in [mote.start("run", source, "--frames", 1) for _ in range(4)]:
        assert process.communicate(timeout=TIMEOUT_SECONDS)[0] == "10 0.333333343\n"
    assert len(list(cache.glob("llvmcache-*"))) == 1


def test_size_is_bounded_and_other_files_are_kept(mote, cache):
    cache.mkdir()
    for name in ("llvmcache-huge", "mine"):
        with (cache / name).open("w") as sparse:
            sparse.truncate(2**30)
    bench(mote)
    assert not (cache / "llvmcache-huge").exists()
    assert (cache / "mine").exists()


def test_default_is_the_users_cache_folder(mote, cache):
    del mote.env["MOTE_CACHE_DIR"]
    mote.env["XDG_CACHE_HOME"] = str(cache)
    bench(mote)
    assert len(list(cache.glob("mote/llvmcache-*"))) == 1
