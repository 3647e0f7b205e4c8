target_sources(MoteTool PRIVATE Examples.cpp)
