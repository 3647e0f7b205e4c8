find_package(GIF REQUIRED)
find_package(PNG REQUIRED)
find_package(pugixml REQUIRED)
find_package(Threads REQUIRED)

add_library(MoteIo STATIC Canvas.cpp File.cpp Film.cpp Framing.cpp Image.cpp OutputFolder.cpp Painter.cpp Recorder.cpp
                          Source.cpp Vtk.cpp)
target_link_libraries(MoteIo PUBLIC MoteAbi Threads::Threads PRIVATE fmt::fmt GIF::GIF PNG::PNG pugixml::pugixml)

add_subdirectory(formats)
