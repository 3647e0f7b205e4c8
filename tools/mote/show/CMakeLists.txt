target_sources(MoteTool PRIVATE LiveView.cpp Window.cpp)
