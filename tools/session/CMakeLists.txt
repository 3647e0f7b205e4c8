mote_library(MoteSession
  EarlierFiles.cpp Launch.cpp Session.cpp
  LINK MoteCpu MoteCuda MoteDriver MoteEmulator MoteRanks)
