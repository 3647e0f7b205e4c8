"""Run with `/usr/lib/llvm-22/bin/lit -sv tests/lit`; `--param build=DIR` picks another build."""

import os
from pathlib import Path

import lit.formats

source = Path(__file__).resolve().parent
build = Path(lit_config.params.get("build", source.parents[1] / "build" / "release")).resolve()
llvm = lit_config.params.get("llvm", "/usr/lib/llvm-22/bin")

config.name = "Mote"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".mote"]
config.excludes = ["Inputs"]
config.test_source_root = str(source)
config.test_exec_root = str(build / "tests" / "lit")
config.environment["PATH"] = os.pathsep.join([str(build / "bin"), llvm, os.environ["PATH"]])
config.environment["MOTE_CACHE_DIR"] = str(build / "tests" / "cache")
config.environment |= {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}
config.substitutions.append(("%root", str(source.parents[1])))
config.substitutions.append(("%llvm", str(Path(llvm).parent)))
# It comes first, so that its `%fold` is replaced too.
config.substitutions.append(
    ("%differentiate", "--mote-inline-kernels --mote-prepare-derivatives %fold --mote-differentiate=fold")
)
# What the passes that work on stencils expect to have run.
config.substitutions.append(
    (
        "%fold",
        "--mote-fold-constants --mote-unroll-loops=keep-stencils --mote-fold-constants "
        "--mote-forward-accesses --mote-fold-constants",
    )
)
