mote_mlir_library(MoteAnalysis
  Accesses.cpp Effects.cpp Footprint.cpp Indices.cpp LoopRules.cpp Plans.cpp Slices.cpp Uniformity.cpp ZeroCells.cpp
  LINK MoteDialect)
