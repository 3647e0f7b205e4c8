# The runtime links no LLVM.
find_package(nlohmann_json REQUIRED)
find_package(tsl-robin-map REQUIRED)

add_library(MoteAbi STATIC abi/Description.cpp abi/GpuDescription.cpp)
target_link_libraries(MoteAbi PRIVATE nlohmann_json::nlohmann_json)

find_package(Threads REQUIRED)

add_library(MoteBase STATIC device/Allowance.cpp device/Crew.cpp device/Memory.cpp device/Team.cpp)
target_link_libraries(MoteBase PUBLIC fmt::fmt Threads::Threads)

add_library(MoteRuntime STATIC
  fields/DenseGrid.cpp fields/Grid.cpp fields/HashRoot.cpp fields/NodePool.cpp fields/PatchSums.cpp fields/Patches.cpp
  fields/SparseGrid.cpp fields/Tiles.cpp fields/TouchedBlocks.cpp fields/Windows.cpp
  particles/Arranging.cpp particles/Binner.cpp particles/ChunkPool.cpp particles/Neighbours.cpp
  particles/ParticleSet.cpp particles/SearchTree.cpp
  program/Arranging.cpp program/Checkpoint.cpp program/CheckpointFile.cpp program/Engine.cpp program/Events.cpp
  program/Format.cpp program/Incoming.cpp program/LoopRunner.cpp program/Machine.cpp program/Nans.cpp
  program/Poller.cpp program/Program.cpp
  program/Scatters.cpp program/Services.cpp program/Snapshots.cpp program/Stores.cpp program/TaskPlan.cpp
  program/Totals.cpp program/WideSums.cpp program/World.cpp)
target_link_libraries(MoteRuntime PUBLIC MoteAbi MoteIo fmt::fmt tsl::robin_map PRIVATE nlohmann_json::nlohmann_json)
# Wide vectors are passed only to functions that are always inlined, so their calling convention does not matter.
target_compile_options(MoteRuntime PRIVATE -Wno-psabi)

add_subdirectory(cuda)
add_subdirectory(emulator)
add_subdirectory(io)
add_subdirectory(capi)
