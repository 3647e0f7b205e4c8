# cmake -S . -B build -DCMAKE_PREFIX_PATH=<where Mote is installed> && cmake --build build && build/stir
cmake_minimum_required(VERSION 3.21)
project(Stir LANGUAGES CXX)

find_package(Mote REQUIRED)
mote_add_program(water ../../dsl-examples/mpm88.mote DEFINITIONS n_particles=2000 n_grid=64)

add_executable(stir Stir.cpp)
target_compile_features(stir PRIVATE cxx_std_17)
target_link_libraries(stir PRIVATE water)
