mote_library(MoteCore
  Bookmark.cpp Checkpoint.cpp CheckpointFile.cpp Differences.cpp Events.cpp ExactSum.cpp Extents.cpp Format.cpp
  Incoming.cpp Life.cpp Nans.cpp Poller.cpp Program.cpp Reverser.cpp SerialServices.cpp Storage.cpp Tape.cpp Totals.cpp
  LINK MoteGeometry)
