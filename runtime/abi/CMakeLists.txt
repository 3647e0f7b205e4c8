mote_library(MoteAbi
  Description.cpp GpuDescription.cpp Sharing.cpp
  LINK fmt::fmt nlohmann_json::nlohmann_json)
