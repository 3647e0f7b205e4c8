mote_library(MoteSession
  EarlierFiles.cpp Session.cpp
  LINK MoteCpu MoteCuda MoteDriver MoteEmulator)
