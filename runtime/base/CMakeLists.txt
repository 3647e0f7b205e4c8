mote_library(MoteBase
  Allowance.cpp Crew.cpp Memory.cpp Partition.cpp RankFailures.cpp Ranks.cpp Snapshot.cpp Team.cpp
  LINK MoteAbi Threads::Threads)
