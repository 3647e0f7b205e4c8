set(Boost_USE_STATIC_LIBS ON)
find_package(Boost REQUIRED CONFIG COMPONENTS context)

add_library(MoteEmulator STATIC DeviceMemory.cpp Emulator.cpp SharedMemory.cpp ThreadBlock.cpp)
target_link_libraries(MoteEmulator PRIVATE Boost::context fmt::fmt)
