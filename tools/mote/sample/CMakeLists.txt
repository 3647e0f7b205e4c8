target_sources(MoteTool PRIVATE Copies.cpp Edges.cpp Fill.cpp Mesh.cpp Sample.cpp Shells.cpp)
