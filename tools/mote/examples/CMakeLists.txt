mote_embed_programs(${PROJECT_SOURCE_DIR}/dsl-examples Examples.cpp)
target_sources(MoteTool PRIVATE Commands.cpp ${CMAKE_CURRENT_BINARY_DIR}/Examples.cpp)
