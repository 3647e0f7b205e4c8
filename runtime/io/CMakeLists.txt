find_package(GIF REQUIRED)
find_package(PNG REQUIRED)
find_package(pugixml REQUIRED)

add_library(MoteIo STATIC Archive.cpp Canvas.cpp File.cpp Film.cpp Framing.cpp Image.cpp OutputFolder.cpp Painter.cpp Recorder.cpp
                          RunFiles.cpp Selection.cpp Series.cpp Source.cpp Vtk.cpp)
target_link_libraries(MoteIo PUBLIC MoteAbi MoteBase PRIVATE GIF::GIF PNG::PNG pugixml::pugixml zstd)

add_subdirectory(formats)

# Apart, because it uses the runtime, which uses the rest.
add_library(MotePicture STATIC Picture.cpp)
target_link_libraries(MotePicture PUBLIC MoteRuntime)
