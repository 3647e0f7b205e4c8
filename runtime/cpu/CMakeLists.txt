mote_library(MoteCpu
  Arranging.cpp Collisions.cpp CpuBackend.cpp EventLog.cpp LoopRunner.cpp Scatters.cpp Services.cpp SweepChain.cpp
  TaskPlan.cpp World.cpp particles/Arranging.cpp particles/Binner.cpp particles/BoxTree.cpp particles/ChunkPool.cpp
  particles/Exchange.cpp particles/Ghosts.cpp particles/Keeping.cpp particles/Neighbours.cpp particles/ParticleSet.cpp particles/Records.cpp
  particles/Removal.cpp particles/SearchTree.cpp particles/Splitting.cpp tiles/PatchRouter.cpp tiles/PatchSums.cpp tiles/Patches.cpp
  tiles/Tiles.cpp tiles/Windows.cpp
  LINK MoteGrids tsl::robin_map)
