"""Several ranks must start, write and fail as one process does."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import CAN_CAP_MEMORY, DRIFT, TIMEOUT_SECONDS, defines
from ranks import isolation, launcher, on_ranks
from test_checkpoints import assert_same

# `x` takes more than a checkpoint's page, and no count divides among the ranks.
MIXED = """
    param n = 100_003
    param frames = 2
    param fails_at = 0
    var time: f64 = 0
    particles dust(count = n) { x: real[3]; v: real[3]; radius: real = 0.1; odd: bool }
    particles posts(count = 2) { x: real[3] }
    particles none { x: real[3] }
    grid g(shape = [31, 23, 19]) { m: real; flux: real[2] }
    grid wall(shape = [29, 31, 17]) { distance: real }
    grid trail(dim = 3, layout = hash().bitmasked(3)) { heat: f64 }
    kernel init() {
      for p in dust { p.x = 2 + random(3) * [20, 14, 10]; p.v = random(3) / 50; p.odd = p.id % 2 == 1 }
      for c in wall { c.distance = norm(c.index - 9.5) - 6 }
    }
    kernel frame() {
      time += 1
      for p in dust {
        for o in box([2, 2, 2]) { g[ifloor(p.x) + o].m += p.v[0] }
        if p.id % 9 == 0 { trail[ifloor(3 * p.x)].heat += p.v[1] }
        assert(time != fails_at or p.id != n - 1, "the last one fails")
      }
      for c in g { c.flux += [c.m, c.index[0]] }
      for p in dust { p.x += p.v; if p.id % 1000 == int(time) { remove(p) } }
      record("sizes", particles = len(dust))
      print(len(dust), g[9, 9, 9].m)
    }
"""
SMALL = defines(n=9001)


def errors(done):
    return [line for line in done.stderr.splitlines() if "error" in line]


def apart(mote, *commands):
    """Starts a rank for each shell command, in which `mote` stands for the binary and its arguments."""
    cases = "".join(f"{rank}) {command};; " for rank, command in enumerate(commands))
    several = on_ranks(mote, len(commands))
    script = f"case $OMPI_COMM_WORLD_RANK in {cases}esac".replace("mote", 'exec "$@"')
    several.launcher += ["sh", "-c", script, "-"]
    return several


@pytest.mark.parametrize(
    ("counts", "words"),
    [
        ([2, 3], ["--grids"]),
        ([3], ["--grids", "--format", "npz", "--color", "id", *SMALL]),
        ([3], ["--grids", "--format", "csv", "--slice", "z=6", *SMALL]),
        ([3], ["--grids", "--format", "ply", *SMALL]),
    ],
    ids=["vtk", "npz", "csv", "ply"],
)
def test_the_files_are_those_of_one_process(once, counts, words):
    expected = once("run", once.write(MIXED), "--out", "1", "--size", 120, *words)
    for count in counts:
        done = on_ranks(once, count)("run", "program.mote", "--out", count, "--size", 120, *words)
        assert done.stdout == expected.stdout
        assert done.stderr.count("Ran 2 of 2 frames") == done.stderr.count("Checkpoint") == 1
        assert_same(once, "1", str(count))


@pytest.mark.parametrize("layout", ["dense", "sparse"])
def test_a_grid_too_large_to_draw_in_full(once, layout):
    source = f"""
        grid g(shape = [333, 301], layout = {layout}) {{ m: real }}
        kernel frame() {{ parallel for I in box([333, 301]) {{ g[I].m += random() }} }}
    """
    for count in 1, 3:
        on_ranks(once, count)("run", once.write(source), "--out", count, "--frames", 1, "--size", 120)
    assert (once.folder / "1/last.png").exists()
    assert_same(once, "1", "3")


def test_save_and_load(once):
    source = """
        param folder = "1"
        particles a(count = 9001) { x: real[2]; k: i64 }
        grid line(shape = 20001) { m: real }
        grid thin(shape = [2, 9001]) { m: real }
        kernel main() {
          for p in a { p.x = random(2); p.k = p.id }
          for c in line { c.m = random() }
          for c in thin { c.m = random() }
          save(a, f"{folder}/a.npz")
          save(line, f"{folder}/line.vti")
          save(thin, f"{folder}/thin.vti")
          for p in a { remove(p) }
          save(a, f"{folder}/empty.csv")
          load(a, f"{folder}/a.npz")
          save(a, f"{folder}/a.vtp")
        }
    """
    for count in 1, 3:
        (once.folder / str(count)).mkdir()
        (once.folder / str(count) / "a.vtp").write_text("earlier")
        done = on_ranks(once, count)("run", once.write(source), *defines(folder=count))
        assert done.stderr.count("a.old1.vtp") == 1
    assert_same(once, "1", "3")


def test_a_run_resumes_on_any_number_of_ranks(once):
    once("run", once.write(MIXED), "--out", "whole", "--frames", 4, "--size", 120)
    once("run", "program.mote", "--out", "pieces", "--frames", 1, "--size", 120)
    for frames, count in (2, 3), (3, 2), (4, 1):
        done = on_ranks(once, count)("run", "--resume", "pieces", "--frames", frames)
        assert done.stderr.count(f"Resuming after frame {frames - 1}") == 1
    assert_same(once, "whole", "pieces")


@pytest.mark.parametrize("version", [1, 3])
def test_an_older_run_opens(once, version):
    printed = []
    for count in 1, 2:
        shutil.copytree(Path(__file__).parent / f"stored/version-{version}", once.folder / str(count))
        words = "run", f"{count}/program.mote", "--resume", count, "--frames", 4
        printed.append(on_ranks(once, count)(*words).stdout)
    assert printed[0] == printed[1] != ""
    assert_same(once, "1", "2")


def test_a_failed_check_is_told_once(once):
    words = "run", once.write(MIXED), *SMALL, *defines(fails_at=2), "--checkpoint-every", 0, "--size", 120
    expected = once(*words, "--out", "1", status=1)
    done = on_ranks(once, 3)(*words, "--out", "3", status=1)
    assert errors(done) == errors(expected)
    assert "the last one fails" in done.stderr
    assert_same(once, "1", "3")


def test_a_nan_is_named_once(once):
    source = """
        particles a(count = 9001) { x: real }
        kernel frame() { for p in a { if p.id > 5000 { p.x = sqrt(-1.0 - p.x) } } }
    """
    (message,) = errors(on_ranks(once, 3)("run", once.write(source), status=1))
    assert "`a.x` is NaN in particle 5001" in message


def test_a_damaged_page_is_found_by_the_rank_that_reads_it(once):
    once("run", once.write(MIXED), "--out", "run", "--frames", 0, "--size", 120)
    path = once.folder / "run/checkpoint.ckpt"
    contents = bytearray(path.read_bytes())
    contents[len(contents) // 3] ^= 1
    path.write_bytes(contents)
    (message,) = errors(on_ranks(once, 3)("run", "--resume", "run", status=1))
    assert "run/checkpoint.ckpt is damaged" in message


def test_one_rank_cannot_write(once):
    words = "run", once.write(MIXED), "--every", 9, "--fields", "odd", "--size", 120
    once(*words, "--out", "whole", "--frames", 9)
    once(*words, "--out", "run", "--frames", 0)
    good = (once.folder / "run/checkpoint.ckpt").read_bytes()
    # MPI's shared memory is a file too, so the ranks use loopback.
    limited = apart(once, "mote", "ulimit -f 2000; mote")
    limited.env |= {"OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"}
    done = limited("run", "--resume", "run", "--frames", 9, "--checkpoint-every", 0, status=1)
    assert errors(done) == ["mote: error: cannot write run/checkpoint.ckpt: File too large (on rank 1)"]
    assert (once.folder / "run/checkpoint.ckpt").read_bytes() == good
    assert not list((once.folder / "run").rglob("*.partial*"))
    on_ranks(once, 2)("run", "--resume", "run", "--checkpoint-every", "1h")
    assert_same(once, "whole", "run")


@pytest.mark.skipif(not CAN_CAP_MEMORY, reason="memory cannot be capped")
def test_one_rank_runs_out_of_memory(once):
    source = """
        grid g(shape = [1, 1]) { m: f64 }
        kernel main() {
          print("small")
          resize(g, [20000, 20000])
          while true { parallel for i in 0..100000 { g[i % 99, 0].m += 1 } }
        }
    """
    done = apart(once, "mote", "ulimit -d 1000000; mote")("run", once.write(source), status=1)
    (message,) = errors(done)
    assert done.stdout == "small\n"
    assert "out of memory: grid `g`" in message
    assert message.endswith("(on rank 1)")


def test_ranks_share_their_machines_memory(once):
    """Either half would fit on the machine."""
    planes = 3 * os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2 >> 29
    fields = "; ".join(f"f{number}: f64" for number in range(planes))
    total = " + ".join(f"g[0, 0].f{number}" for number in range(planes))
    source = f"grid g(shape = [8192, 8192]) {{ {fields} }}\nkernel main() {{ print({total}) }}"
    (message,) = errors(on_ranks(once, 2)("run", once.write(source), status=1))
    assert "this rank's share of the memory on its machine" in message


def test_one_rank_cannot_read(once):
    (once.folder / "here").mkdir()
    (once.folder / "here/a.csv").write_text("x\n1\n")
    program = once.folder / once.write('particles a { x: real }\nkernel main() { load(a, "a.csv") }')
    (message,) = errors(apart(once, "cd here; mote", "mote")("run", program, status=1))
    assert "a.csv" in message
    assert message.endswith("(on rank 1)")


@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGTERM], ids=lambda sent: sent.name)
def test_one_rank_gets_a_signal(once, sent):
    words = "run", once.write(MIXED), *SMALL, "--size", 120, "--checkpoint-every", 0
    several = apart(once, "mote", "echo $$ >pid; mote", "mote")
    with several.start(*words, "--out", "run", "--frames", 100000) as process:
        try:
            for _ in range(3):
                assert process.stdout.readline()
            os.kill(int((once.folder / "pid").read_text()), sent)
            _, told = process.communicate(timeout=TIMEOUT_SECONDS)
        finally:
            process.terminate()
    assert process.returncode == 128 + sent
    assert told.count("Stopped after") == (sent == signal.SIGTERM)
    frames = max(int(path.stem[-6:]) for path in (once.folder / "run/frames").glob("*.vtp")) + 2
    on_ranks(once, 2)("run", "--resume", "run", "--frames", frames)
    once(*words, "--out", "whole", "--frames", frames)
    assert_same(once, "whole", "run")


@pytest.mark.parametrize(
    ("other", "complaint"),
    [("mote -D n=6", "different command lines"), ("cd other; mote", "different programs")],
)
def test_ranks_that_differ_are_refused(once, other, complaint):
    (once.folder / "other").mkdir()
    once.write(DRIFT.replace("0.25", "0.5"), "other/program.mote")
    (message,) = errors(apart(once, "mote --threads 1", other)("run", once.write(DRIFT), status=1))
    assert complaint in message
    assert "MOTE_MPI=off" in message
    assert not (once.folder / "out").exists()


@pytest.mark.parametrize(
    ("words", "status", "complaint"),
    [
        (["--verify"], 1, "--verify takes one process"),
        (["--show"], 1, "--show takes one process"),
        (["-D", "n=nothing"], 1, "nothing"),
        (["--out", "."], 1, "is not empty"),
        (["--no-such-option"], 2, "--no-such-option"),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_a_refusal_is_told_once(once, words, status, complaint):
    (message,) = errors(on_ranks(once, 2)("run", once.write(DRIFT), *words, status=status))
    assert complaint in message


def test_without_the_library_no_copies_run(once):
    several = on_ranks(once, 3)
    several.env["MOTE_MPI"] = str(once.folder / "missing.so")
    done = several("run", once.write(DRIFT), status=1)
    assert done.stderr.count("mote mpi-source | mpicc") == 1
    assert done.stdout == ""
    assert not (once.folder / "out").exists()
    # What runs nothing needs no library, and is done once.
    several("new", "waves")
    assert several("examples").stdout == once("examples").stdout
    several.env["MOTE_MPI"] = "off"
    assert several("run", "program.mote", "--frames", 1).stdout == "t = 0.25\n" * 3
    assert len(list((once.folder / "out").iterdir())) == 3


def test_bench_reports_once_and_the_ranks_share_the_cores(once):
    several = on_ranks(once, 2)
    del several.env["MOTE_MPI"]
    several.env.pop("OMP_NUM_THREADS", None)
    words = "bench", once.write(DRIFT), "--json", "report.json"
    once.env = several.env
    once(*words)
    cores = json.loads((once.folder / "report.json").read_text())["threads"]
    assert several(*words).stdout.count("seconds_per_frame") == 1
    assert json.loads((once.folder / "report.json").read_text())["threads"] == max(cores // 2, 1)


@pytest.mark.skipif(not shutil.which("mpicc.mpich"), reason="MPICH is not installed")
def test_mpich(once):
    build = ["mpicc.mpich", "-shared", "-fPIC", "-x", "c", "-", "-o", once.folder / "mpich.so"]
    subprocess.run(build, input=once("mpi-source").stdout, text=True, check=True)
    words = "run", once.write(MIXED), *SMALL, "--size", 120
    several = on_ranks(once, 2)
    several.launcher = [*isolation(), "mpirun.mpich", "-hosts", "localhost", "-n", "2"]
    done = several(*words, status=1)
    assert done.stderr.count("built with another MPI") == 1
    assert not (once.folder / "out").exists()
    several.env["MOTE_MPI"] = "mpich.so"
    assert several(*words, "--out", "2").stdout == once(*words, "--out", "1").stdout
    assert_same(once, "1", "2")


# Stands in for ssh. Each host has its own name and network, and a cable to the other.
TWO_HOSTS = """
    set -e
    ip link set lo up
    unshare --net --uts sleep 600 &
    export OTHER=$!
    trap 'kill $OTHER' EXIT
    while [ "$(readlink /proc/$OTHER/ns/net)" = "$(readlink /proc/$$/ns/net)" ]; do sleep 0.01; done
    ip link add cable type veth peer name cable netns $OTHER
    ip address add 192.0.2.1/24 dev cable && ip link set cable up
    hostname first
    nsenter --net --uts -t $OTHER sh -c \\
      'hostname second; ip link set lo up; ip address add 192.0.2.2/24 dev cable; ip link set cable up'
    "$@"
    grep cable /proc/net/dev >traffic
"""


def test_two_hosts_over_tcp(once):
    hosts = ["unshare", "--net", "--uts", "sh", once.write(TWO_HOSTS, "hosts.sh")]
    if subprocess.run([*hosts, "true"], cwd=once.folder, capture_output=True).returncode != 0:
        pytest.skip("network namespaces cannot be made")
    agent = once.folder / once.write(
        '#!/bin/sh\nshift\nexec nsenter --net --uts -t $OTHER sh -c "$*"', "agent"
    )
    agent.chmod(0o755)
    several = on_ranks(once, 3)
    several.launcher = [*hosts, *launcher(3)[len(isolation()) :], "--host", "first:2,192.0.2.2:1"]
    several.env |= {
        "OMPI_MCA_plm_rsh_agent": str(agent),
        "OMPI_MCA_btl": "self,vader,tcp",
        "OMPI_MCA_btl_tcp_if_include": "cable",
        "OMPI_MCA_oob_tcp_if_include": "cable",
    }
    words = "run", once.write(MIXED), "--grids", "--size", 120
    assert several(*words, "--out", "3").stdout == once(*words, "--out", "1").stdout
    assert_same(once, "1", "3")
    assert int((once.folder / "traffic").read_text().split()[1]) > 100_000
