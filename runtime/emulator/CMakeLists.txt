# Debian builds the static library for executables only: a Python module that held it could fail to load.
find_package(Boost REQUIRED CONFIG COMPONENTS context)

add_library(MoteEmulator STATIC DeviceMemory.cpp Emulator.cpp SharedMemory.cpp ThreadBlock.cpp)
target_link_libraries(MoteEmulator PRIVATE Boost::context fmt::fmt)
