"""`mote examples` and `mote new`."""

import resource
import shlex

import pytest

from harness import MPM88, ROOT, Mote

EXAMPLES = sorted((ROOT / "dsl-examples").glob("*.mote"))


@pytest.fixture
def mote(tmp_path):
    return Mote(tmp_path, tmp_path / "cache", [])


def test_every_example_is_listed_with_a_line_on_it(mote):
    summaries = dict(line.split(maxsplit=1) for line in mote("examples").stdout.splitlines())
    assert list(summaries) == [path.stem for path in EXAMPLES]
    assert summaries["sph_plate"] == "A rubber cantilever swings in its first mode, in plane strain"
    assert summaries["mpm_sph_coupled"].endswith("of SPH water bends a rubber wall made of MLS-MPM particles")


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_a_copy_needs_no_other_file(mote, example):
    mote("new", "mine", "--from", example.stem)
    assert (mote.folder / "mine.mote").read_bytes() == example.read_bytes()
    mote("check", "mine.mote")


def test_the_printed_command_runs_the_solver(mote):
    program, *words = shlex.split(mote("new", "my solvers/it's; here").stdout.splitlines()[-1])
    assert program == "mote"
    mote(*words, "--frames", 1, "-D", "n_particles=100", "--threads", 1, "--out", "results")
    assert len(mote.frames("results/fluid.pvd")[-1]["x"]) == 100


def test_names_may_be_typed_as_files(mote):
    mote("new", "waves.mote", "--from", "dsl-examples/MPM88.mote")
    assert (mote.folder / "waves.mote").read_bytes() == MPM88.read_bytes()


def test_a_file_is_never_replaced(mote):
    mote.write("# mine", "waves.mote")
    assert "waves.mote already exists" in mote("new", "waves", status=1).stderr
    assert (mote.folder / "waves.mote").read_text() == "# mine"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["a", "--from", "mmp88"], "no example `mmp88`; did you mean `mpm88`?"),
        (["a", "--from", "dam_break"], "did you mean `sph_dam_break`?"),
        (["a", "--from", "weather"], "`mote examples` lists them"),
        (["solvers/"], "`solvers/` is no name for a file"),
    ],
)
def test_a_wrong_name_writes_nothing(mote, words, message):
    assert message in mote("new", *words, status=1).stderr
    assert not list(mote.folder.iterdir())


def test_a_full_disk_leaves_no_part_of_a_file(mote):
    result = mote(
        "new", "a", status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99))
    )
    assert "cannot write a.mote" in result.stderr
    assert not list(mote.folder.iterdir())
