# Mote loads this under a launcher. `mote mpi-source` gives the same code, for a site to build.
# The tests use Open MPI, which Debian may have beside MPICH.
find_program(MPI_C_COMPILER NAMES mpicc.openmpi mpicc)
find_package(MPI COMPONENTS C)
if(MPI_C_FOUND)
  add_library(MoteMpi MODULE Link.c)
  set_target_properties(MoteMpi PROPERTIES OUTPUT_NAME mote_mpi LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  target_link_libraries(MoteMpi PRIVATE MPI::MPI_C)
  install(TARGETS MoteMpi LIBRARY DESTINATION lib COMPONENT Compiler)
endif()
