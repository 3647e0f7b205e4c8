mote_library(MoteCore
  Checkpoint.cpp CheckpointFile.cpp Events.cpp ExactSum.cpp Extents.cpp Format.cpp Incoming.cpp Life.cpp Nans.cpp
  Poller.cpp Program.cpp SerialServices.cpp Storage.cpp Totals.cpp
  LINK MoteGeometry)
