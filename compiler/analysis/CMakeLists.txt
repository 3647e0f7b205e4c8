mote_mlir_library(MoteAnalysis Effects.cpp Footprint.cpp Indices.cpp Plans.cpp Slices.cpp Uniformity.cpp ZeroCells.cpp
  LINK MoteDialect)
