mote_library(MoteAbi
  Description.cpp GpuDescription.cpp
  LINK fmt::fmt nlohmann_json::nlohmann_json)
