"""What `mote build` writes, refuses and leaves alone."""

import resource

import pytest
from hosts import COUNTER, run


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_building_again_gives_the_same_two_files(mote):
    folder = "a b/100%, $x"
    mote("build", mote.write(COUNTER, "my-solver.mote"), "-o", folder)
    first = contents(mote.folder / folder)
    assert set(first) == {"libmy_solver.so", "my_solver.h"}
    mote("build", "my-solver.mote", "-o", folder)
    assert contents(mote.folder / folder) == first


def test_a_failed_build_leaves_earlier_outputs_alone(mote):
    mote("build", mote.write(COUNTER), "-o", "lib")
    earlier = contents(mote.folder / "lib")

    def fails(*words, **options):
        message = mote("build", "program.mote", "-o", "lib", *words, status=1, **options).stderr
        assert contents(mote.folder / "lib") == earlier
        return message

    mote.write("kernel init() { oops }")
    assert "program.mote:1:17: error" in fails()
    mote.write(COUNTER + "    kernel frame() { total += 1 }")
    assert "cannot write absent/program.d" in fails("--depfile", "absent/program.d")
    assert "File too large" in fails(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999)))
    mote.env["CC"] = "gcc -no-such-flag"
    assert "no-such-flag" in fails()
    mote.env |= {"CC": "", "PATH": str(mote.folder)}
    assert "takes a C compiler, but there is no `cc`" in fails()


@pytest.mark.parametrize("name", ["program.h", "libprogram.so", "Makefile"])
def test_a_file_of_the_users_is_not_replaced(mote, name):
    mine = "libprogram.so program.h: program.mote\n\techo moteLastError\n"
    mote.write(mine, name)
    words = ["build", mote.write(COUNTER), "-o", ".", "--depfile", "Makefile"]
    assert f"{name} is in the way" in mote(*words, status=1).stderr
    assert (mote.folder / name).read_text() == mine
    (mote.folder / name).unlink()
    mote(*words)
    mote(*words)


@pytest.mark.parametrize(
    ("file", "words", "message"),
    [
        ("a.mote", ["--target", "cuda-emulated"], "has no GPU emulator"),
        ("a.mote", ["--cpu", "pentium-9"], "`pentium-9` is no 64-bit processor"),
        ("a.mote", ["--cpu", "i686"], "`i686` is no 64-bit processor"),
        ("a.mote", ["--name", "../b"], "`../b` cannot start C names"),
        ("a.mote", ["--name", "mote_runtime"], "is the runtime's name"),
        ("水.mote", [], "no C name can be made of `水.mote`"),
        ("timer.mote", [], "would define `timer_create`"),
        ("static.mote", [], "would define `static_cast`"),
    ],
)
def test_refusals_name_their_cause(mote, file, words, message):
    source = mote.write("kernel cast() {}", file)
    assert message in mote("build", source, "-o", "lib", *words, status=1).stderr
    assert not (mote.folder / "lib").exists()


def test_make_understands_the_dependency_file(mote):
    module = mote.write("const k = 1", "my $lib #1.mote")
    source = mote.write(f'import "{module}" as m\nimport sdf\nparam n = 1\nvar total = m.k + n')
    mote("build", source, "-o", "out dir", "--depfile", "program.d", "-D", "n=2")
    mote.write("include program.d\nout\\ dir/libprogram.so:\n\t@echo stale\n", "Makefile")
    assert "stale" not in run("make", cwd=mote.folder)
    assert "stale" in run("make", "--assume-new", module, cwd=mote.folder)
    (mote.folder / module).unlink()
    assert "stale" in run("make", cwd=mote.folder)
