mote_embed_programs(${CMAKE_CURRENT_SOURCE_DIR} StandardModules.cpp)
add_library(MoteStandardModules STATIC ${CMAKE_CURRENT_BINARY_DIR}/StandardModules.cpp)
