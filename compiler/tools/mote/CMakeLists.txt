find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(mote Bench.cpp Excerpts.cpp Executable.cpp Explain.cpp Main.cpp Measurement.cpp Options.cpp Progress.cpp Run.cpp)
target_compile_definitions(mote PRIVATE MOTE_VERSION="${PROJECT_VERSION}")
target_link_libraries(mote PRIVATE MoteDriver MoteEmulator MoteIo MoteRuntime CLI11::CLI11 nlohmann_json::nlohmann_json)
