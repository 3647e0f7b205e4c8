# Debian builds the static library for executables only: a Python module that held it could fail to load.
find_package(Boost REQUIRED CONFIG COMPONENTS context)

mote_library(MoteEmulator
  DeviceMemory.cpp Emulator.cpp SharedMemory.cpp ThreadBlock.cpp
  LINK MoteGpu Boost::context)
