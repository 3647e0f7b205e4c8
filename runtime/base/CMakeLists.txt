mote_library(MoteBase
  Allowance.cpp Crew.cpp Memory.cpp RankFailures.cpp Ranks.cpp Snapshot.cpp Team.cpp
  LINK MoteAbi Threads::Threads)
