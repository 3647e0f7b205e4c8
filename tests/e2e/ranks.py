"""Starts real MPI ranks on this machine, with shared memory between them and no network but loopback."""

import copy
import functools
import os
import subprocess

from harness import BINARY

LIBRARY = BINARY.parents[1] / "lib/libmote_mpi.so"
ENVIRONMENT = {
    "MOTE_MPI": os.environ.get("MOTE_MPI", str(LIBRARY)),
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_mtl": "^ofi,psm2",
    "OMPI_MCA_osc": "^ucx",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    # It would otherwise wait for seconds after a rank has failed.
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "UCX_TLS": "self,sm",
}


@functools.cache
def isolation():
    """A command prefix for a network namespace that has only loopback, or nothing if none can be made."""
    prefix = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
    return prefix if subprocess.run([*prefix, "true"], capture_output=True).returncode == 0 else []


def launcher(count):
    """The command prefix that starts `count` ranks. It needs ENVIRONMENT."""
    return [*isolation(), "mpirun.openmpi", "-q", "--oversubscribe", "--bind-to", "none", "-n", str(count)]


def on_ranks(mote, count):
    """A harness's `Mote` whose commands run on `count` ranks. One rank is a plain process."""
    several = copy.copy(mote)
    if count > 1:
        several.launcher, several.env = launcher(count), mote.env | ENVIRONMENT
    return several
