mote_mlir_library(MoteCpuCodegen
  AcrossParticles.cpp Addresses.cpp ByParticle.cpp Fields.cpp Loops.cpp LowerToCpu.cpp NearbyCells.cpp RowShuffles.cpp
  TileAccess.cpp Tiles.cpp
  LINK MoteCodegen)
