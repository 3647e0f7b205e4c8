set(link ${PROJECT_SOURCE_DIR}/runtime/mpi/Link)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${link}.h ${link}.c)
file(READ ${link}.h mpiHeader)
file(READ ${link}.c mpiSource)
string(REPLACE "#include \"runtime/mpi/Link.h\"\n" "${mpiHeader}" mpiSource "${mpiSource}")
configure_file(MpiSource.cpp.in MpiSource.cpp @ONLY)

mote_library(MoteSession
  EarlierFiles.cpp Gpus.cpp Launch.cpp Session.cpp ${CMAKE_CURRENT_BINARY_DIR}/MpiSource.cpp
  LINK MoteCpu MoteCuda MoteDriver MoteEmulator MoteGpuRanks MoteOpenCl)
