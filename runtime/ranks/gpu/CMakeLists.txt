mote_library(MoteGpuRanks
  Census.cpp Changes.cpp DeviceCargo.cpp MirroredGrid.cpp Neighbourhood.cpp SharedLoop.cpp SplitGpuBackend.cpp SplitSet.cpp
  LINK MoteGpu MoteRanks)
