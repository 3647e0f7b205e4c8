# What building Mote needs, from conda-forge. scripts/with-conda installs it, and takes no root.
channels: [conda-forge]
dependencies:
  - ccache
  - clangxx=22.1
  - cli11
  - cmake
  - embree=3
  # As in Debian 12, since later versions have moved functions among their headers.
  - fmt=9
  - giflib=5
  # Clang takes its C++ library from GCC, and nvcc compiles host code with it.
  - gxx=14
  - libboost-devel
  - libpng
  - libxcb
  - libzip
  - lld=22.1
  - llvmdev=22.1.0
  - mlir=22.1.0
  - ninja
  - nlohmann_json
  - opencl-headers
  - pip
  - pugixml
  - python=3.11
  - sleef
  # What is built runs on this glibc and on all later ones.
  - sysroot_linux-64=2.28
  - tsl_robin_map
  - xxhash
  - zlib
  - zstd
