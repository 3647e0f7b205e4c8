"""A script under `mpirun`."""

import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import _mote

sys.path.append(str(Path(__file__).parents[1] / "e2e"))
from ranks import ENVIRONMENT, launcher

START = '''
    import mote, numpy as np
    sim = mote.compile("""
        particles a(count = 9001) { x: real[2] }
        kernel init() { for p in a { p.x = random(2) } }
        kernel step(bad: int) -> real {
          var total = 0.0
          for p in a { assert(p.id != bad, "bad"); p.x *= 1.01; total += p.x[0] }
          print(total)
          return total
        }
    """)
    sim.init()
'''


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    assert not list(Path(_mote.__file__).parents[1].rglob("libmote_mpi*"))
    path = tmp_path_factory.mktemp("mpi") / "libmote_mpi.so"
    source = subprocess.check_output([sys.executable, "-m", "mote", "mpi-source"])
    subprocess.run(
        ["mpicc.openmpi", "-shared", "-fPIC", "-x", "c", "-", "-o", path], input=source, check=True
    )
    return path


@pytest.fixture
def on_ranks(library, run, monkeypatch):
    for name, value in (ENVIRONMENT | {"MOTE_MPI": str(library)}).items():
        monkeypatch.setenv(name, value)

    def start(count, *pieces, **options):
        code = "\n".join(map(textwrap.dedent, pieces))
        return run(*(launcher(count) if count > 1 else []), sys.executable, "-c", code, **options)

    return start


def test_a_study_is_that_of_one_process(on_ranks):
    study = """
        sim.a.x = sim.a.x.numpy()[::-1] * 2
        sim.step(-1)
        sim.save_checkpoint("state.ckpt")
        for failing in lambda: sim.a.save("missing/a.npz"), lambda: sim.step(9000):
            try:
                failing()
            except mote.Error as error:
                print(error)
        sim.load_checkpoint("state.ckpt")
        print(sim.step(-1), sim.a.x.numpy().sum())
        sim.a.save("a.vtp")
        sim.picture("a.png")
        sim.step(5)
    """
    results = []
    for count in 1, 3:
        done = on_ranks(count, START, study, status=1)
        assert done.stderr.count("Traceback") == 1
        results.append((done.stdout, {path.name: path.read_bytes() for path in Path().iterdir()}))
    assert results[0] == results[1]
    assert "bad" in results[0][0]
    assert len(results[0][1]) == 3


def test_different_values_are_refused(on_ranks):
    done = on_ranks(2, START, "sim.a.x = np.random.rand(9001, 2)", status=1)
    assert done.stderr.count("the ranks were given different values for set `a`") == 1


@pytest.mark.parametrize("is_first", [True, False])
def test_beside_mpi4py(on_ranks, is_first):
    mpi4py = "from mpi4py import MPI"
    rest = """
        totals = MPI.COMM_WORLD.allgather(sim.step(-1))
        assert totals[0] == totals[1]
        print(f"rank {MPI.COMM_WORLD.rank}\\n", end="")
    """
    done = on_ranks(2, *([mpi4py, START] if is_first else [START, mpi4py]), rest)
    assert sorted(done.stdout.splitlines())[1:] == ["rank 0", "rank 1"]


def test_a_rank_that_leaves_stops_the_others(on_ranks):
    leaving = "assert MPI.COMM_WORLD.rank == 0, 'the second leaves'\nsim.step(-1)"
    assert "the second leaves" in on_ranks(2, "from mpi4py import MPI", START, leaving, status=1).stderr
