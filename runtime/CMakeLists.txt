# The runtime links no LLVM.
find_package(nlohmann_json REQUIRED)

add_library(MoteAbi STATIC abi/Description.cpp)
target_link_libraries(MoteAbi PRIVATE nlohmann_json::nlohmann_json)

add_subdirectory(io)
