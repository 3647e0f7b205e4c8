# The runtime links no LLVM.
find_package(nlohmann_json REQUIRED)
find_package(tsl-robin-map REQUIRED)
find_package(Threads REQUIRED)

# Wide vectors are passed only to functions that are always inlined, so their calling convention does not matter.
add_compile_options(-Wno-psabi)

foreach(folder abi mpi base formats geometry core output grids cpu ranks gpu capi)
  add_subdirectory(${folder})
endforeach()
