add_library(MoteLsp STATIC
  Analysis.cpp Completion.cpp Descriptions.cpp NameIndex.cpp Positions.cpp Scopes.cpp Server.cpp Workspace.cpp)
target_link_libraries(MoteLsp PRIVATE MoteDriver MoteSema)
