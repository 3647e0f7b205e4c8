target_sources(MoteTool PRIVATE Fill.cpp Mesh.cpp Sample.cpp Shells.cpp)
