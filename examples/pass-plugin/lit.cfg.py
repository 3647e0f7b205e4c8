"""CMakeLists.txt passes the parameters."""

import os
from pathlib import Path

import lit.formats

params = lit_config.params  # noqa: F821
suite = config  # noqa: F821

suite.name = "HoistInvariants"
suite.test_format = lit.formats.ShTest()
suite.suffixes = [".mote"]
suite.test_exec_root = str(Path(params["plugin"]).parent / "lit")
suite.environment["PATH"] = os.pathsep.join([params["mote"], params["llvm"], os.environ["PATH"]])
suite.environment["MOTE_CACHE_DIR"] = str(Path(suite.test_exec_root) / "cache")
suite.substitutions.append(("%plugin", params["plugin"]))
