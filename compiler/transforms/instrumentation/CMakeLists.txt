mote_mlir_library(MoteInstrumentation
  CheckFinite.cpp LoopReport.cpp PerturbFloats.cpp WatchLoops.cpp WrittenInfinities.cpp LINK MoteTransforms)
mote_tablegen(MoteInstrumentation Passes.td Passes.h.inc -gen-pass-decls)
