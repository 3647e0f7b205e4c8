mote_library(MoteCpu
  Arranging.cpp CpuBackend.cpp EventLog.cpp LoopRunner.cpp Scatters.cpp Services.cpp TaskPlan.cpp WideSums.cpp
  World.cpp particles/Arranging.cpp particles/Binner.cpp particles/ChunkPool.cpp particles/Exchange.cpp
  particles/Neighbours.cpp particles/ParticleSet.cpp particles/SearchTree.cpp tiles/PatchSums.cpp tiles/Patches.cpp
  tiles/Tiles.cpp tiles/Windows.cpp
  LINK MoteGrids tsl::robin_map)
