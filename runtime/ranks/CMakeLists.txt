mote_library(MoteRanks
  Cargo.cpp Claims.cpp Deliveries.cpp GridSlices.cpp Halo.cpp LoopNeeds.cpp Needs.cpp Replica.cpp SharedEvents.cpp
  SplitBackend.cpp SplitGrid.cpp SplitLoops.cpp Territories.cpp
  LINK MoteCpu)

add_subdirectory(gpu)
