target_sources(MoteTool PRIVATE Sample.cpp)
