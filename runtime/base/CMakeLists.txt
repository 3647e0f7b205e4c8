mote_library(MoteBase
  Allowance.cpp Crew.cpp Memory.cpp Snapshot.cpp Team.cpp
  LINK MoteAbi Threads::Threads)
