mote_mlir_library(MoteCpuCodegen
  AcrossParticles.cpp Addresses.cpp ByParticle.cpp Chains.cpp Fields.cpp FixedTargets.cpp Loops.cpp LowerToCpu.cpp
  Near.cpp NearbyCells.cpp Records.cpp RowShuffles.cpp Scatters.cpp TileAccess.cpp Tiles.cpp
  LINK MoteCodegen)
