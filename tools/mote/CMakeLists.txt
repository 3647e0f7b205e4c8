find_package(CLI11 REQUIRED)

# The whole command is a library, so that the Python module can be the command too.
add_library(MoteTool STATIC
  Bench.cpp CommandLine.cpp Devices.cpp Excerpts.cpp Explain.cpp Measurement.cpp Options.cpp
  Progress.cpp Resume.cpp Run.cpp RunFolder.cpp RunOutput.cpp Sample.cpp StopSignals.cpp Tune.cpp Variables.cpp)
set_property(SOURCE Options.cpp PROPERTY COMPILE_DEFINITIONS MOTE_VERSION="${PROJECT_VERSION}")
target_link_libraries(MoteTool PUBLIC MoteOutput MoteSession PRIVATE MoteAot MoteLsp CLI11::CLI11)
add_subdirectory(examples)
add_subdirectory(show)
add_subdirectory(verify)

add_executable(mote Main.cpp)
target_link_libraries(mote PRIVATE MoteTool)
# A pass plugin calls the dialect and the analyses in the program that loads it.
set_target_properties(mote PROPERTIES ENABLE_EXPORTS ON)
