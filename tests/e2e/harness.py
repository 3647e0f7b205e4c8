"""Drives the `mote` binary, and reads its files back with VTK's own readers."""

import functools
import os
import re
import resource
import subprocess
import textwrap
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOXML import vtkXMLImageDataReader, vtkXMLPolyDataReader

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("MOTE", ROOT / "build/release/bin/mote")).resolve()
MPM88 = ROOT / "dsl-examples/mpm88.mote"
MPM3D = ROOT / "dsl-examples/mpm3d.mote"
TIMEOUT_SECONDS = 120
# AddressSanitizer reserves terabytes of address space, so it cannot start under a cap.
CAN_CAP_MEMORY = "ASAN_OPTIONS" not in os.environ

# Particle k starts at (k, 0) and moves up by k + 1 a frame.
DRIFT = """
    param n = 5
    param frames = 3
    param last_frame = 1_000_000_000
    var time: f64 = 0
    particles dust(count = n) { x: real[2]; v: real[2] }
    kernel init() {
      for p in dust { p.x = [real(p.id), 0]; p.v = [0, real(p.id + 1)] }
    }
    kernel frame() {
      time += 0.25
      assert(time <= 0.25 * last_frame, "too late")
      for p in dust { p.x += p.v }
      print(f"t = {time:.2f}")
    }
"""


@functools.cache
def opencl_devices():
    """The names of those that Mote can use."""
    listed = subprocess.run([BINARY, "devices"], capture_output=True, text=True, check=True).stdout
    return re.findall(r"^  \d+  (.*): .*block$", listed.partition("--target opencl")[2], re.MULTILINE)


class Mote:
    """Runs commands in a folder of their own, with the given flags on each that compiles."""

    def __init__(self, folder, cache, flags):
        self.folder = folder
        self.flags = flags
        self.optimized = not flags
        self.binary = BINARY
        self.launcher = []
        self.env = os.environ | {"MOTE_CACHE_DIR": str(cache)}

    def write(self, source, name="program.mote"):
        (self.folder / name).write_text(textwrap.dedent(source).lstrip("\n"))
        return name

    def start(self, *words, **options):
        flags = self.flags if words and words[0] in ("run", "bench", "emit", "explain") else []
        defaults = {
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "errors": "replace",
            "cwd": self.folder,
        }
        command = [*self.launcher, self.binary, *map(str, words), *flags]
        return subprocess.Popen(command, env=self.env, **defaults | options)

    def __call__(self, *words, status=0, **options):
        """Runs to the end, and checks the exit status unless `status` is None."""
        with self.start(*words, **options) as process:
            try:
                stdout, stderr = process.communicate(timeout=TIMEOUT_SECONDS)
            finally:
                process.kill()
        assert status in (None, process.returncode), f"exit status {process.returncode}:\n{stderr}"
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def prints(self, source, *words):
        """The lines that a program prints."""
        return self("run", self.write(source), *words).stdout.splitlines()

    def fails(self, source, *words):
        """The message with which a program fails."""
        return self("run", self.write(source), *words, status=1).stderr

    def series(self, path):
        """The times and files of a .pvd series."""
        path = self.folder / path
        entries = list(ElementTree.parse(path).iter("DataSet"))
        return [float(e.get("timestep")) for e in entries], [path.parent / e.get("file") for e in entries]

    def frames(self, path):
        return [read_arrays(file) for file in self.series(path)[1]]


def read_data_set(path):
    reader = vtkXMLImageDataReader() if path.suffix == ".vti" else vtkXMLPolyDataReader()
    errors = []
    reader.AddObserver("ErrorEvent", lambda *event: errors.append(event))
    reader.SetFileName(str(path))
    reader.Update()
    assert not errors, f"VTK cannot read {path}"
    return reader.GetOutput()


def read_arrays(path):
    """A file's point data by name, and its points as `x`."""
    data = read_data_set(path)
    values = data.GetPointData()
    arrays = {values.GetArrayName(i): values.GetArray(i) for i in range(values.GetNumberOfArrays())}
    if path.suffix == ".vtp":
        assert data.GetNumberOfVerts() == data.GetNumberOfPoints()
        arrays["x"] = data.GetPoints().GetData()
    return {name: np.array(vtk_to_numpy(array)) for name, array in arrays.items()}


def capped(gibibytes, cpu_seconds=None):
    """A `preexec_fn` that limits a command's address space, and perhaps its time."""

    def apply():
        if CAN_CAP_MEMORY:
            resource.setrlimit(resource.RLIMIT_AS, (gibibytes << 30, gibibytes << 30))
            if cpu_seconds:
                resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds))

    return apply


def defines(**values):
    return [word for name, value in values.items() for word in ("-D", f"{name}={value}")]
